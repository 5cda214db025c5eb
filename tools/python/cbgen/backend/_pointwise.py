"""The kernel of a stage that has no transform."""

from itertools import product
from math import prod

from cbgen.backend._cuda import Access, Output, Source
from cbgen.backend._expressions import Buffer, at, cast, reads, total
from cbgen.backend._indices import Index, offset_of, variable
from cbgen.backend._kernels import Kernel, finished, vector_width
from cbgen.backend._layouts import reading_order, slowest_first, unravelled
from cbgen.backend._stages import Product, Stage, Sum

# The planner cannot see what a step needs, and would leave the pointwise kernel 32 registers.
POINTWISE = "descriptor version=1\nwht n=1 load=load store=store\npass Td=2 Ub=512 F=codelet,regs:128"
MOST_SHARED = 4  # the longest axis along which one thread computes all elements


def _shared_axes(stage: Stage) -> list[int]:
    """A short axis along which one array is read at several places, as in a cross product."""
    places: dict[tuple[Buffer, int], set[Index]] = {}
    for buffer, position in (x.detail for x in reads(stage.source.element)):
        for axis, index in enumerate(position):
            places.setdefault((buffer, axis), set()).add(index)
    crossed = [indices for indices in places.values() if len(indices) > 1]

    def is_crossed(axis: int, size: int) -> bool:
        own = variable(axis, range(size))
        turns = {(own + shift) % size for shift in range(size)}
        return any(indices & turns and indices <= turns.union(map(Index, range(size))) for indices in crossed)

    return [
        axis
        for axis, size in enumerate(stage.result.shape)
        if 1 < size <= MOST_SHARED and is_crossed(axis, size)
    ][:1]


def pointwise_kernel(stage: Stage) -> Kernel:
    shape, strides = stage.result.shape, stage.result.strides or ()
    summed = stage.axes if isinstance(stage, Sum) else ()
    shared = [] if summed else _shared_axes(stage)
    axes = reading_order(stage) if isinstance(stage, Product) else slowest_first(strides)
    order = [axis for axis in axes if axis not in shared and shape[axis] > 1]
    outputs = []
    for fixed in product(*(range(shape[axis]) for axis in shared)):
        indices = unravelled("e", order, shape) | dict(zip(shared, map(Index, fixed), strict=True))
        position = [indices.get(axis, Index()) for axis in range(len(shape))]
        indices |= unravelled("r", summed, stage.source.shape)
        element = at(stage.source.element, [indices.get(i, Index()) for i in range(len(stage.source.shape))])
        if summed:  # in float64, so that the error does not grow with the terms
            element = cast(
                total(cast(element, "complex128" if element.is_complex else "float64")), element.dtype
            )
        outputs.append(Output(element, Access(stage.result, offset_of(position, strides), ())))
    sizes, source = [shape[axis] for axis in order], Source()
    width = 1 if summed else vector_width(outputs, prod(sizes[len(sizes) > 1 :]), 16)
    source.pointwise(outputs, width)
    count = prod(stage.source.shape[axis] for axis in summed)
    return Kernel(
        POINTWISE, (prod(sizes) // width,), finished(source, prod(stage.source.shape)), source.buffers, count
    )
