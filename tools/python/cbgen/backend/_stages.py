"""The work of a region, as stages that each write arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

from cbgen._steps import Shape
from cbgen.backend._expressions import Buffer, Expression, buffers, bulk, rewritten
from cbgen.backend._indices import Box, Position
from cbgen.backend._values import Value, stored

MOST_BUFFERS = 15  # of a launch: their addresses and a count fill the steps' 128 bytes
MOST_LINES = 200  # of an expression, beyond which its arguments are stored


class Write(NamedTuple):
    """For each element of a box, a value and its position in a buffer."""

    box: Box
    buffer: Buffer
    position: Position
    element: Expression


@dataclass(eq=False)
class Stage:
    """Computes `result` from the elements of `source`: by itself, a copy."""

    source: Value
    result: Buffer

    def expressions(self) -> list[Expression]:
        return [self.source.element]

    def swap(self, swaps: Mapping[Expression, Expression]) -> None:
        self.source = replace(self.source, element=rewritten(self.source.element, {}, swaps))

    def inputs(self) -> list[Buffer]:
        return buffers(*self.expressions())

    def outputs(self) -> list[Buffer]:
        return [self.result]


@dataclass(eq=False)
class Sum(Stage):
    axes: Shape


class Product(Sum):
    """Of small matrices. The result lacks the source's last axis, which is the summed one."""


@dataclass(eq=False)
class Transform(Stage):
    """With `middle`, a convolution. A real transform halves the last of its axes."""

    operator: str  # fft, rfft or wht
    axes: Shape
    lengths: Shape
    inverse: bool = False
    scale: float = 1
    words: str = ""
    middle: Expression | None = None
    conjugated: bool = False  # the result is the conjugate of what the kernel computes
    writes: list[Write] = field(default_factory=list)

    def expressions(self) -> list[Expression]:
        middle = [self.middle] if self.middle else []
        return [self.source.element, *middle, *(write.element for write in self.writes)]

    def swap(self, swaps: Mapping[Expression, Expression]) -> None:
        super().swap(swaps)
        self.middle = self.middle and rewritten(self.middle, {}, swaps)
        self.writes = [write._replace(element=rewritten(write.element, {}, swaps)) for write in self.writes]

    def outputs(self) -> list[Buffer]:
        return list(dict.fromkeys([self.result, *(write.buffer for write in self.writes)]))


@dataclass
class Work:
    """Stages, of which none comes before one that it reads from."""

    stages: list[Stage] = field(default_factory=list)
    results: list[Buffer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # why something is not fused

    def add(self, stage: Stage) -> Value:
        if prod(stage.result.shape):
            self.stages.append(stage)
        return stored(stage.result)

    def store(self, x: Value) -> Value:
        return x if x.element.function in ("read", "constant") else self.copy(x)

    def copy(self, x: Value) -> Value:
        known = (stage.result for stage in self.stages if type(stage) is Stage and stage.source is x)
        buffer = next(known, None)
        return stored(buffer) if buffer else self.add(Stage(x, Buffer(x.shape, x.dtype)))

    def readers(self, buffer: Buffer) -> list[Stage]:
        return [stage for stage in self.stages if buffer in stage.inputs()]

    def transforms(self) -> list[Transform]:
        return [stage for stage in self.stages if isinstance(stage, Transform)]

    def needed_for(self, wanted: Sequence[Buffer]) -> list[Stage]:
        """In an order in which they can run."""
        writer = {buffer: stage for stage in self.stages for buffer in stage.outputs()}
        order: dict[Stage, None] = {}

        def writers(of: Sequence[Buffer]) -> Iterator[Stage]:
            return (writer[buffer] for buffer in of if buffer in writer and writer[buffer] not in order)

        path: list[tuple[Stage | None, Iterator[Stage]]] = [(None, writers(wanted))]
        while path:
            if stage := next(path[-1][1], None):
                path.append((stage, writers(stage.inputs())))
            elif stage := path.pop()[0]:
                order[stage] = None
        return list(order)


def is_too_large(x: Value) -> bool:
    return len(buffers(x.element)) > MOST_BUFFERS - 3 or bulk(x.element) > MOST_LINES
