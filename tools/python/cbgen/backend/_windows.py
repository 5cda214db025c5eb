"""The part of each axis that a transform really reads or writes. The rest of its work can be dropped."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from cbgen.backend._expressions import Buffer, Expression, at, parts, rewritten
from cbgen.backend._indices import Box, Index, box_of, called, name_of, replaced, within
from cbgen.backend._values import Value


class Window(NamedTuple):
    """As the keys `ilen`, `istart` and `itail`, for an axis of `size`."""

    size: int
    length: int
    start: int = 0
    tail: int = 0

    def runs(self) -> list[range]:
        head = range(self.start, self.start + self.length - self.tail)
        return [head, range(self.size - self.tail, self.size)] if self.tail else [head]

    def index_of(self, stored: Index) -> Index:
        skipped = (stored + self.tail) // self.length * (self.size - self.length)
        return (stored + skipped + self.start) % self.size


def covering(spans: Iterable[range], size: int) -> Window:
    """The shortest window that holds the spans: one run, or both ends of the axis."""
    runs: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        joins = runs and span.start <= runs[-1].stop
        runs[-1 if joins else len(runs) :] = [
            range(runs[-1].start, max(span.stop, runs[-1].stop)) if joins else span
        ]
    if not runs:
        return Window(size, 1)
    ends = (Window(size, a.stop + size - b.start, 0, size - b.start) for a, b in pairwise(runs))
    return min(
        [Window(size, runs[-1].stop - runs[0].start, runs[0].start), *ends], key=lambda window: window.length
    )


def support(x: Value, axis: int) -> list[range]:
    """The runs of an axis outside which the value is zero."""
    size, cuts = x.shape[axis], set()
    for index, span in (part.detail for part in parts(x.element) if part.function == "choice"):
        if (line := index.line()) and line[0] == name_of(axis):
            cuts |= {(end - index.constant) * line[1] + (line[1] < 0) for end in (span.start, span.stop)}
    spans = [range(*ends) for ends in pairwise([0, *sorted(cut for cut in cuts if 0 < cut < size), size])]
    return [
        span for span in spans if not at(x.element, within(replaced(box_of(x.shape), axis, span))).is_zero
    ]


def _narrowed(x: Expression, index: Index, span: range) -> Expression:
    """Knowing that the index lies in the span."""
    if (atom := (index - index.constant).atom()) and atom.kind == "quotient":  # of axes that were merged
        start, stop = ((end - index.constant) * atom.number for end in (span.start, span.stop))
        return _narrowed(x, atom.inner, range(start, stop))
    if not (line := index.line()):
        return x
    first, last = sorted(
        (end - index.constant) * line[1] for end in (max(span[0], index.least), min(span[-1], index.most))
    )
    return rewritten(x, {line[0]: called(line[0], range(first, last + 1))}, {})


def reached(x: Expression, buffer: Buffer) -> Iterator[Box]:
    """Boxes that hold every element of the buffer that the expression reads."""
    for part in parts(x, stop=["choice"]):
        if part.function == "choice":
            yield from reached(_narrowed(part.arguments[0], *part.detail), buffer)
            yield from reached(part.arguments[1], buffer)
        elif part.function == "read" and part.detail[0] is buffer:
            ends = zip(part.detail[1], buffer.shape, strict=True)
            yield tuple(range(max(index.least, 0), min(index.most + 1, size)) for index, size in ends)
