-- Adds a known zero, written `false`, to any ring, so that zero padding costs no arithmetic. A missing twiddle
-- is one.

---@param dense table
---@return table ring
return function(dense)
    local ring = setmetatable({}, { __index = dense })

    --- While `ring.backward` is set, roots are inverted.
    function ring.root(k, order)
        return dense.root((ring.backward and -k or k) % order, order)
    end

    function ring.write(x)
        if x then
            return dense.write(x)
        end
        return "{}", dense.input
    end

    function ring.neg(x)
        return x and dense.neg(x)
    end

    function ring.add(a, b)
        return a and b and dense.add(a, b) or a or b
    end

    function ring.sub(a, b)
        return a and b and dense.sub(a, b) or a or ring.neg(b)
    end

    function ring.mul(x, w)
        return x and w and dense.mul(x, w) or x
    end

    function ring.mul_add(x, w, c)
        return x and c and dense.mul_add(x, w, c) or c or ring.mul(x, w)
    end

    function ring.product(v, w)
        return v and w and dense.product(v, w) or v or w
    end

    function ring.butterfly(a, b, w)
        if a and b and w then
            return dense.butterfly(a, b, w)
        end
        b = ring.mul(b, w)
        return ring.add(a, b), ring.sub(a, b)
    end

    function ring.sign(x, expression)
        return x and dense.sign(x, expression)
    end

    function ring.canonical(x)
        return x and dense.canonical(x)
    end

    return ring
end
