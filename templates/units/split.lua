-- A split-radix codelet: one transform of half the length and two of a quarter.

local codelet = require("units.codelet")

local function transform(ring, x, first, step, n)
    if n == 1 then
        return { [0] = x[first] }
    elseif n == 2 then
        return { [0] = ring.add(x[first], x[first + step]), ring.sub(x[first], x[first + step]) }
    end
    local quarter, y = n // 4, {}
    local even = transform(ring, x, first, 2 * step, n // 2)
    local ones = transform(ring, x, first + step, 4 * step, quarter)
    local threes = transform(ring, x, first + 3 * step, 4 * step, quarter)
    for k = 0, quarter - 1 do
        local sum, difference = ring.butterfly(ring.mul(ones[k], ring.root(k, n)), threes[k], ring.root(3 * k, n))
        y[k], y[k + 2 * quarter] = ring.add(even[k], sum), ring.sub(even[k], sum)
        y[k + quarter], y[k + 3 * quarter] = ring.butterfly(even[k + quarter], difference, ring.root(1, 4))
    end
    return y
end

--- Takes and gives the same as codelet.run.
---@param context Context
---@param digits integer[]
---@param radix integer
---@param x table[]
---@param twiddle fun(j: integer): table|false
return function(context, digits, radix, x, twiddle)
    for j = 0, radix - 1 do
        x[j] = context.ring.mul(x[j], twiddle(j))
    end
    local y = transform(context.ring, x, 0, 1, radix)
    for position = 0, radix - 1 do
        x[position] = y[codelet.frequency(context.schedule.size, digits, position)]
    end
end
