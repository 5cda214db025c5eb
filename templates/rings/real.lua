-- Floating-point numbers. A value is a name and a sign, so negation costs nothing.

---@param spec { word_bytes: integer }
---@param code Code
---@return table ring
return function(spec, code)
    local double = spec.word_bytes == 8
    local ring = { type = double and "double" or "float", input = 1, join = math.max }

    local function text(x)
        return x.negated and "-" .. x.name or x.name
    end
    local function let(form, ...)
        return { name = code:let(ring.type, form:format(...)) }
    end

    function ring.read(expression)
        return let("%s", expression)
    end

    function ring.write(x)
        return text(x), ring.input
    end

    function ring.neg(x)
        return { name = x.name, negated = not x.negated }
    end

    function ring.add(a, b)
        if a.negated and not b.negated then
            a, b = b, a
        end
        return let("%s %s %s", text(a), b.negated and "-" or "+", b.name)
    end

    function ring.sub(a, b)
        return ring.add(a, ring.neg(b))
    end

    function ring.mul(a, b)
        return let("%s%s * %s", not a.negated ~= not b.negated and "-" or "", a.name, b.name)
    end

    --- a * b + c, rounded once.
    function ring.mul_add(a, b, c)
        return let("%s(%s, %s, %s)", double and "fma" or "fmaf", text(a), text(b), text(c))
    end

    --- A real factor, from a decimal number or a C expression that needs no parentheses.
    function ring.real(expression)
        local minus, rest = expression:match("^(%-?)(.*)")
        return { name = rest .. (rest:find("^%d") and not double and "f" or ""), negated = minus ~= "" }
    end

    ring.seed = ring.read

    function ring.sign(x, expression)
        return ring.mul(x, ring.real(expression))
    end

    return ring
end
