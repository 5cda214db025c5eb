"""How a stage meets memory: the order of its axes, and their strides."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from cbgen._steps import Shape, dense_strides
from cbgen.backend._expressions import Buffer, Expression, buffers, reads
from cbgen.backend._indices import Index, called, name_of, named, replaced, reshaped, variable
from cbgen.backend._stages import Product, Stage, Transform
from cbgen.backend._windows import Window

LINE = 16  # complex64 elements in a line of the cache


class Plain(NamedTuple):
    """An array that a kernel walks by strides, from `first` on."""

    buffer: Buffer
    first: int
    strides: Shape


def main_offset(element: Expression) -> Index:
    """That of the largest array that it reads."""
    found = reads(element)
    return max(found, key=lambda x: prod(x.detail[0].shape)).offset() if found else Index()


def paces(offset: Index, shape: Shape) -> Shape:
    """How far a step along each axis moves in memory. Of two steps, at most one wraps around."""
    origin = (Index(),) * len(shape)

    def pace(axis: int) -> int:
        ends = [
            offset.given(named(replaced(origin, axis, Index(i)))).constant for i in range(min(shape[axis], 3))
        ]
        return min((abs(b - a) for a, b in zip(ends, ends[1:], strict=False)), default=0)

    return tuple(map(pace, range(len(shape))))


def slowest_first(steps: Sequence[int]) -> list[int]:
    """An axis that is broadcast counts as the slowest."""
    return sorted(range(len(steps)), key=lambda axis: (steps[axis] != 0, -steps[axis]))


def strides_in(order: Sequence[int], shape: Sequence[int]) -> Shape:
    dense = dense_strides([shape[axis] for axis in order])
    return tuple(dense[order.index(axis)] for axis in range(len(shape)))


def rotated(window: Window, axis: int, offset: Index) -> Window:
    """The window that undoes a roll of the axis, if the offset has one."""
    for atom in offset.atoms():
        if atom.kind == "remainder" and atom.number == window.length == window.size:  # noqa: SIM102
            if atom.inner.line() == (name_of(axis), 1):
                return window._replace(start=-atom.inner.constant % window.size)
    return window


def as_plain(buffer: Buffer, offset: Index, windows: Sequence[Window]) -> Plain | None:
    """If the offset is linear in the stored indices."""
    stored = offset.given(
        named([w.index_of(variable(axis, range(w.length))) for axis, w in enumerate(windows)])
    )
    if any(atom.kind != "variable" for atom, _ in stored.terms):
        return None
    steps = {atom.text: k for atom, k in stored.terms}
    return Plain(buffer, stored.constant, tuple(steps.get(name_of(axis), 0) for axis in range(len(windows))))


def unravelled(name: str, order: Sequence[int], counts: Sequence[int]) -> dict[int, Index]:
    """The index along each of some axes, from one variable that counts through them."""
    sizes = [counts[axis] for axis in order]
    return dict(zip(order, reshaped((called(name, range(prod(sizes))),), [prod(sizes)], sizes), strict=True))


def reading_order(stage: Product) -> list[int]:
    """The fastest axis is the one along which neighbouring threads share the most lines of both factors."""
    factors = [paces(x.offset(), stage.source.shape) for x in reads(stage.source.element)]
    steps = [[factor[axis] for factor in factors] for axis in range(len(stage.result.shape))]
    costs = [(sum(min(step, LINE) for step in both), sum(both)) for both in steps]
    return sorted(range(len(costs)), key=costs.__getitem__, reverse=True)


def lay_out(stage: Stage) -> None:
    """An array between two launches keeps the order in which its source lies, unless that is small."""
    shape, element = stage.source.shape, stage.source.element
    steps = paces(main_offset(element), shape)
    is_large = any(8 * prod(buffer.shape) >= prod(shape) for buffer in buffers(element))
    is_clear = all(step or size == 1 for step, size in zip(steps, shape, strict=True))
    order = slowest_first(steps) if is_large and is_clear else list(range(len(shape)))
    if isinstance(stage, Product):
        order = reading_order(stage)
    if stage.result.strides is None:
        stage.result.strides = strides_in(order, stage.result.shape)
    for write in stage.writes if isinstance(stage, Transform) else ():
        if write.buffer.strides is None:
            moved = [
                max((k for k, axis in enumerate(order) if _mentions(index, axis)), default=-1)
                for index in write.position
            ]
            write.buffer.strides = strides_in(
                sorted(range(len(moved)), key=moved.__getitem__), write.buffer.shape
            )


def _mentions(index: Index, axis: int) -> bool:
    return any(atom.text == name_of(axis) for atom in index.atoms())
