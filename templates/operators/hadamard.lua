-- The Walsh-Hadamard transform: sums and differences, and a base matrix for a digit that is not binary.

local BLOCK = 4

-- The sum of x[first..last] with the row's signs, up to the first sign. Rows that agree there share it.
local function partial(ring, x, row, first, last)
    if first == last then
        return x[first]
    end
    local middle = (first + last + 1) // 2
    local combine = row[first] == row[middle] and ring.add or ring.sub
    return combine(partial(ring, x, row, first, middle - 1), partial(ring, x, row, middle, last))
end

---@param ring table
---@param x table[] The values along one digit.
---@param stage Stage
---@return table[]
return function(ring, x, stage)
    if #x == 2 then
        return { ring.add(x[1], x[2]), ring.sub(x[1], x[2]) }
    end
    local y = {}
    for first = 1, #x, BLOCK do
        for i, row in ipairs(stage.schedule.base) do
            local combine = row[first] > 0 and ring.add or ring.sub
            y[i] = combine(y[i] or false, partial(ring, x, row, first, math.min(first + BLOCK - 1, #x)))
        end
    end
    return y
end
