-- A 2x2 matrix for each stage. The entries are launch arguments, which an instruction reads for free.

---@param ring table
---@param x table[] The values that differ in one bit of the index.
---@param stage Stage
---@return table[]
return function(ring, x, stage)
    local function entry(at)
        return ring.real(("m.of[%d][%d]"):format(stage.schedule.bit[stage.digit], at))
    end
    return {
        ring.mul_add(x[1], entry(0), ring.mul(x[2], entry(1))),
        ring.mul_add(x[1], entry(2), ring.mul(x[2], entry(3))),
    }
end
