-- The FFT and the NTT: one operator over two rings. Its butterfly is the DFT of a prime length.

local function direct(ring, x)
    local y = {}
    for k = 0, #x - 1 do
        y[k + 1] = x[1]
        for j = 1, #x - 1 do
            y[k + 1] = ring.add(y[k + 1], ring.mul(x[j + 1], ring.root(j * k, #x)))
        end
    end
    return y
end

-- Outputs k and p - k share their cosine and sine sums.
local function symmetric(ring, x)
    local p, y = #x, { x[1] }
    for k = 1, p // 2 do
        local even, odd = x[1], false
        for j = 1, p // 2 do
            local cosine, sine = ring.circle(j * k, p)
            even = ring.mul_add(ring.add(x[j + 1], x[p - j + 1]), cosine, even)
            odd = ring.mul_add(ring.sub(x[j + 1], x[p - j + 1]), sine, odd)
        end
        y[1] = ring.add(y[1], ring.add(x[k + 1], x[p - k + 1]))
        y[k + 1], y[p - k + 1] = ring.butterfly(even, odd, ring.root(1, 4))
    end
    return y
end

---@param ring table
---@param x table[] The values along one digit.
---@param stage Stage
---@return table[]
return function(ring, x, stage)
    local w = stage.twiddles
    if #x == 2 then
        return { ring.butterfly(ring.mul(x[1], w[1]), x[2], w[2]) }
    end
    for j = 1, #x do
        x[j] = ring.mul(x[j], w[j])
    end
    return (ring.circle and symmetric or direct)(ring, x)
end
