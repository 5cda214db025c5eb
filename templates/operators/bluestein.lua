-- The tables of Bluestein's algorithm, and of a prime that is one factor of its axis. Each function gives the C
-- expression of entry `j`, and perhaps of a real weight for it.

local bluestein = {}

--- Modulo an odd n, (n + 1) / 2 is a half. Beyond n the chirp is zero.
---@param j string
---@param n integer|string
---@return string
function bluestein.chirp(j, n)
    return (("J < N ? unit_root(N % 2 ? J * J % N * (N + 1) : J * J, 2 * N) : double2{}"):gsub("%u", { J = j, N = n }))
end

--- The chirp at both signs of its index.
---@param j string
---@param n integer|string
---@param padded integer
---@return string
function bluestein.filter(j, n, padded)
    return bluestein.chirp(("min(%s, %d - %s)"):format(j, padded, j), n)
end

--- The same for the differences from 1 - n to n / 2, which lead to half of a spectrum.
---@param j string
---@param n integer|string
---@param padded integer
---@return string
function bluestein.filter_to_half(j, n, padded)
    return bluestein.chirp(("(%s <= %s / 2 ? %s : %d - %s)"):format(j, n, j, padded, j), n)
end

--- The same from -n / 2 to n - 1.
---@param j string
---@param n integer|string
---@param padded integer
---@return string
function bluestein.filter_from_half(j, n, padded)
    return bluestein.chirp(("(%s < %s ? %s : %d - %s)"):format(j, n, j, padded, j), n)
end

--- The chirp, doubled for the bins that also stand for their mirror images.
---@param j string
---@param n integer|string
---@return string entry, string weight
function bluestein.doubled_chirp(j, n)
    return bluestein.chirp(j, n), ("(2 * %s %% %s ? 2 : 1)"):format(j, n)
end

--- The twiddles between two factors, as rows of `width`.
---@param j string
---@param n integer
---@param width integer
---@return string
function bluestein.twiddle(j, n, width)
    return ("unit_root(%s / %d * (%s %% %d), %d)"):format(j, width, j, width, n)
end

return bluestein
