"""Expressions as CUDA text. A step's variables are `t`, the transform, and `e`, the element."""

import math
import re
import struct
from collections import ChainMap
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeAlias

from cbgen._fourier import HALVES, REAL_PART
from cbgen._steps import TYPES
from cbgen.backend._arithmetic import LIBRARY
from cbgen.backend._expressions import Buffer, Expression, parts, precision_of
from cbgen.backend._indices import Index, called

C_TYPES = {
    "bool": "bool",
    "float64": "double",
    "complex64": "Complex<float>",
    "complex128": "Complex<double>",
}
PLACE = "unsigned long long transform, unsigned index"
FORMATS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "sqrt": "square_root({0})",
    "negative": "-{0}",
    "conjugate": "{{{0}.x, -{0}.y}}",
    "real": "{0}.x",
    "imaginary": "{0}.y",
    "complex": "{{{0}, {1}}}",
    "power": "{0}.x * {0}.x + {0}.y * {0}.y",
    "where": "{0} ? {1} : {2}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
}


def _in_lanes(index: Index, width: int) -> Index:
    return index.given({"e": called("e", range(2**40)) * width + called("lane", range(width))})


def _has_lane(index: Index) -> bool:
    return any(atom.text == "lane" for atom in index.atoms())


def _is_run(index: Index, width: int, *ends: int) -> bool:
    """Whether it counts up over each `width` elements, from a multiple of that many beyond each end."""
    first = _in_lanes(index, width) - called("lane", range(width))
    return not _has_lane(first) and all((first - end) % width == Index() for end in ends)


class Test(NamedTuple):
    value: Index
    span: range
    holds: bool = True

    def can_fail(self) -> bool:
        return self.value.least < self.span.start or self.value.most >= self.span.stop

    def is_uniform(self, width: int) -> bool:
        """Whether each `width` elements pass it together."""
        return not _has_lane(_in_lanes(self.value, width)) or _is_run(
            self.value, width, self.span.start, self.span.stop
        )

    def __str__(self) -> str:
        """A bound that cannot fail is left out, because it may be the size of the batch."""
        bounds = [f"{self.value} >= {self.span.start}"] * (self.value.least < self.span.start)
        bounds += [f"{self.value} < {self.span.stop}"] * (self.value.most >= self.span.stop)
        return f"{'' if self.holds else '!'}({' && '.join(bounds)})"


Path: TypeAlias = tuple[Test, ...]


class Access(NamedTuple):
    """A read or a write, and the tests that lead to it."""

    buffer: Buffer
    offset: Index
    path: Path

    def takes_vectors(self, width: int) -> bool:
        """Whether `width` neighbouring elements pass the same tests, and are an aligned run of memory."""
        is_uniform = all(test.is_uniform(width) for test in self.path)
        return self.buffer.aligned and is_uniform and _is_run(self.offset, width, 0)


class Output(NamedTuple):
    """Without an access, the value is the step's own result."""

    element: Expression
    access: Access | None = None


def _common(x: Expression) -> list[Expression]:
    """What both sides of a choice need, and which is therefore computed before it."""
    inside, outside = (list(parts(side, stop=["choice", "sum"])) for side in x.arguments)
    return [part for part in inside if part in outside]


def accesses(outputs: Sequence[Output]) -> list[Access]:
    def within(x: Expression, path: Path) -> Iterator[Access]:
        for part in parts(x, stop=["choice", "sum"]):
            if part.function == "read":
                yield Access(part.detail[0], part.offset(), path)
            elif part.function == "choice":
                for shared in _common(part):
                    yield from within(shared, path)
                for side, holds in zip(part.arguments, (True, False), strict=True):
                    yield from within(side, (*path, Test(*part.detail)._replace(holds=holds)))

    found = [access for x, own in outputs for access in within(x, own.path if own else ())]
    return list(dict.fromkeys(found + [own for _, own in outputs if own]))


def size_of(dtype: str) -> int:
    return 1 if dtype == "bool" else TYPES[dtype][1]


def _type_of(dtype: str) -> str:
    return C_TYPES.get(dtype, "float")


def _stored_type(dtype: str) -> str:
    return "unsigned short" if dtype in HALVES else _type_of(dtype)


def _widened(text: str, dtype: str) -> str:
    return f"from_{dtype}({text})" if dtype in HALVES else text


def _narrowed(text: str, dtype: str) -> str:
    return f"to_{dtype}({text})" if dtype in HALVES else text


def _number(value: complex, dtype: str) -> str:
    if dtype in REAL_PART:
        return f"{{{_number(value.real, REAL_PART[dtype])}, {_number(value.imag, REAL_PART[dtype])}}}"
    real = float(value.real)
    text = (
        repr(real)
        if math.isfinite(real)
        else f"__longlong_as_double({struct.unpack('q', struct.pack('d', real))[0]}LL)"
    )
    return _widened(_narrowed(f"{_type_of(dtype)}({text})", dtype), dtype)


def _cast(text: str, source: str, dtype: str) -> str:
    if dtype == "bool":
        return f"{text}.x != 0 || {text}.y != 0" if source in REAL_PART else f"{text} != 0"
    part = _type_of(precision_of(dtype))
    if dtype in REAL_PART:
        return f"{{{part}({text}.x), {part}({text}.y)}}" if source in REAL_PART else f"{{{part}({text}), 0}}"
    return _widened(_narrowed(f"{part}({text})", dtype), dtype)


@cache
def _shared_text() -> str:
    return (files(__package__) / "steps.cuh").read_text()


class Source:
    """The steps of one launch. `buffers` are the arrays that their arguments must hold, in order."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.lines: list[str] = []
        self._packs: dict[Access, str] = {}
        self._width = 1

    def text(self, largest: int) -> str:
        """`largest` bounds every index."""
        word = "int" if largest < 2**30 else "long long"
        return (
            f"using I = {word};\nusing U = unsigned {word};\n{_shared_text()}\n"
            + "\n".join(self.lines)
            + "\n"
        )

    def load(self, element: Expression, width: int) -> None:
        value = self._engine_type(element.dtype)
        self.lines.append(
            f"template <int N> STEP void load(const Args &a, const void *, {value} (&x)[N], {PLACE})"
        )
        self._body([Output(element)], width, "x[j]")

    def middle(self, element: Expression) -> None:
        value = self._engine_type(element.dtype)
        self.lines.append(f"STEP {value} middle(const Args &a, {value} held, {PLACE})")
        self.lines += ["{", "const I t = I(transform), e = I(index);"]
        result = self._value(element, ChainMap(), ())
        self.lines += [f"return {{{result}.x, {result}.y}};", "}"]

    def store(self, outputs: Sequence[Output], dtype: str, width: int) -> None:
        value = self._engine_type(dtype)
        self.lines.append(
            f"template <int N> STEP void store(const Args &a, void *, const {value} (&x)[N], {PLACE})"
        )
        self._body(outputs, width, first="const auto held = x[j];")

    def pointwise(self, outputs: Sequence[Output], width: int) -> None:
        """For transforms of one point, each of which stands for `width` elements."""
        self.lines.append(f"STEP float load(const Args &, const void *, {PLACE}) {{ return 0; }}")
        self.lines.append(
            "STEP void store(const Args &a, void *, float, unsigned long long transform, unsigned)"
        )
        self.lines += ["{", f"constexpr int N = {width};", "const I index = I(transform) * N;"]
        self._body(outputs, width)
        self.lines.append("}")

    @staticmethod
    def _engine_type(dtype: str) -> str:
        return _type_of(precision_of(dtype)) + "2" * (dtype in REAL_PART)

    def _address(self, access: Access) -> str:
        if access.buffer not in self.buffers:
            self.buffers.append(access.buffer)
        slot = self.buffers.index(access.buffer)
        return f"({_stored_type(access.buffer.dtype)} *)a.at[{slot}] + ({access.offset})"

    @staticmethod
    def _guard(path: Path) -> str:
        return f"if ({' && '.join(map(str, path))}) " if path else ""

    def _body(self, outputs: Sequence[Output], width: int, result: str = "", first: str = "") -> None:
        written = [access for _, access in outputs]
        vectors = [access for access in accesses(outputs) if width > 1 and access.takes_vectors(width)]
        self._packs = {access: f"p{i}" for i, access in enumerate(vectors)}
        self._width = width
        self.lines += ["{", "const I t = I(transform), e = I(index);"]
        for access, name in self._packs.items():
            self.lines.append(f"Pack<{_stored_type(access.buffer.dtype)}, N> {name}{{}};")
            if access not in written:
                fetch = f"fetch<decltype({name})>({self._address(access)})"
                self.lines.append(f"{self._guard(access.path)}{name} = {fetch};")
        self.lines += ["#pragma unroll", "for (int j = 0; j < N; j++) {", "const I e = I(index) + j;", first]
        known: ChainMap[Expression, str] = ChainMap()
        for element, own in outputs:
            if own:
                self._write(element, own, known)
            else:
                value = self._value(element, known, ())
                self.lines.append(
                    f"{result} = {f'{{{value}.x, {value}.y}}' if element.is_complex else value};"
                )
        self.lines.append("}")
        for access in (access for access in vectors if access in written):
            self.lines.append(
                f"{self._guard(access.path)}put({self._address(access)}, {self._packs[access]});"
            )
        self.lines.append("}")
        self._packs, self._width = {}, 1

    def _write(self, element: Expression, access: Access, known: ChainMap[Expression, str]) -> None:
        self.lines += [self._guard(access.path) + "{"] * bool(access.path)
        value = _narrowed(
            self._value(element, known.new_child() if access.path else known, access.path), element.dtype
        )
        pack = self._packs.get(access)
        self.lines.append(f"{pack}.at[j] = {value};" if pack else f"put({self._address(access)}, {value});")
        self.lines += ["}"] * bool(access.path)

    def _value(self, x: Expression, known: ChainMap[Expression, str], path: Path) -> str:
        """The name of a variable that holds it."""
        if x not in known:
            if x.function in ("choice", "sum"):
                known[x] = (self._choice if x.function == "choice" else self._sum)(x, known, path)
            else:
                formula = self._formula(x, [self._value(y, known, path) for y in x.arguments], path)
                known[x] = f"v{len(self.lines)}"
                self.lines.append(f"const {_type_of(x.dtype)} {known[x]} = {formula};")
        return known[x]

    def _tested(self, test: Test) -> str:
        """One test for a whole vector spares the branches between its elements."""
        return (
            re.sub(r"\be\b", "I(index)", str(test))
            if self._width > 1 and test.is_uniform(self._width)
            else str(test)
        )

    def _choice(self, x: Expression, known: ChainMap[Expression, str], path: Path) -> str:
        inside, outside = x.arguments
        for shared in _common(x):
            self._value(shared, known, path)
        name, test = f"v{len(self.lines)}", Test(*x.detail)
        self.lines.append(f"{_type_of(x.dtype)} {name};")
        for side, opening in ((inside, f"if {self._tested(test)} {{"), (outside, "else {")):
            self.lines.append(opening)
            value = self._value(side, known.new_child(), (*path, test._replace(holds=side is inside)))
            self.lines += [f"{name} = {value};", "}"]
        return name

    def _sum(self, x: Expression, known: ChainMap[Expression, str], path: Path) -> str:
        name = f"v{len(self.lines)}"
        self.lines += [
            f"{_type_of(x.dtype)} {name}{{}};",
            "#pragma unroll 4",
            "for (I r = 0; r < I(a.count); r++) {",
        ]
        term = self._value(x.arguments[0], known.new_child(), path)
        self.lines += [f"{name} = {name} + {term};", "}"]
        return name

    def _formula(self, x: Expression, names: Sequence[str], path: Path) -> str:
        if x.function == "constant":
            return _number(x.detail, x.dtype)
        if x.function == "held":
            return "{held.x, held.y}" if x.is_complex else "held"
        if x.function == "read":
            access = Access(x.detail[0], x.offset(), path)
            pack = self._packs.get(access)
            return _widened(
                f"{pack}.at[j]" if pack else f"fetch<{_stored_type(x.dtype)}>({self._address(access)})",
                x.dtype,
            )
        if x.function == "cast":
            return _cast(names[0], x.arguments[0].dtype, x.dtype)
        if x.function in FORMATS:
            return FORMATS[x.function].format(*names)
        suffix = "f" if x.function in LIBRARY and x.dtype == "float32" else ""
        return f"{x.function}{suffix}({', '.join(names)})"
