"""Turns the description of a call into steps, once: conversions by the array's framework, and launches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from operator import index
from typing import Any, Literal, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from numpy.exceptions import AxisError

from cbgen._devices import Device, is_instant, make_plan
from cbgen._lib import core
from cbgen._limbs import ListPlan, widened

Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]

# For each dtype, the library's type and the bytes of an element. Signed words wrap as unsigned ones do.
TYPES = {
    "float16": ("f16", 2),
    "bfloat16": ("bf16", 2),
    "float32": ("f32", 4),
    "float64": ("f64", 8),
    "complex32": ("f16", 4),
    "complex64": ("f32", 8),
    "complex128": ("f64", 16),
    "int32": ("u32", 4),
    "uint32": ("u32", 4),
    "int64": ("u64", 8),
    "uint64": ("u64", 8),
}
MOST_DIMENSIONS = 3  # of a transform, and of a batch


class Layout(NamedTuple):
    shape: Shape
    strides: Shape | None  # in elements; None if no kernel can read the memory as it is
    dtype: str
    device: Device

    def is_dense(self) -> bool:
        dense = dense_strides(self.shape)
        return self.strides is not None and all(
            count == 1 or 0 in self.shape or a == b
            for count, a, b in zip(self.shape, self.strides, dense, strict=True)
        )

    def span(self) -> range:
        """The bytes that the array reaches, counted from its first element."""
        size = TYPES[self.dtype][1]
        return reach(self.shape, [step * size for step in self.strides or dense_strides(self.shape)], size)


class Fit(NamedTuple):
    """A dense copy, with each axis cropped or padded with zeros."""

    shape: Shape
    dtype: str
    conjugate: bool = False


class Transform(NamedTuple):
    """A problem without its layout. The input is broadcast over the result's other axes."""

    words: str
    axes: Shape
    shape: Shape  # of the result
    dtype: str
    width: int = 1  # above one, the last axis holds the words of one element
    axes_last: bool = False  # in memory the result's axes follow all others, whatever its shape says
    filter: Shape = ()  # the elements from one filter to the next along each axis of the result
    filter_bytes: int = 1  # of one element
    frames: Literal["", "result", "input", "hidden"] = ""  # which array has them, as its axis before the last
    by_parts: bool = False  # a real transform takes the two parts of complex data as a batch

    def strides(self) -> Shape:
        order = sorted(range(len(self.shape)), key=lambda axis: self.axes_last and axis in self.axes)
        stored = dense_strides([self.shape[axis] for axis in order])
        return tuple(stored[order.index(axis)] for axis in range(len(order)))


@dataclass(frozen=True, slots=True)
class Launch:
    run: Callable[..., None]  # takes the arguments of core.run that follow the batch
    shape: Shape
    dtype: Any  # the framework's own
    workspace: Callable[[], int]  # its bytes, which shrink when a plan leaves the general kernels
    device: Device
    plan: object = None  # keeps the entry in `_plans` alive
    alike: bool = False  # the input is dense, with the result's shape and dtype
    in_place: bool = False
    writes: Shape = ()  # which of the extras


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[i + 1 :]) for i in range(len(shape)))


def reach(counts: Sequence[int], steps: Sequence[int], size: int) -> range:
    """The bytes that items of a size reach from the first, with steps in bytes."""
    if 0 in counts:
        return range(0)
    ends = [(count - 1) * step for count, step in zip(counts, steps, strict=True)]
    return range(sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends) + size)


def is_nested(counts: Sequence[int], steps: Sequence[int]) -> bool:
    """Whether each step clears all that the smaller ones span, as the library demands of an output."""
    spanned = 1
    for step, count in sorted(zip(map(abs, steps), counts, strict=True)):
        if count > 1 and step < spanned:
            return False
        spanned += (count - 1) * step
    return True


def listed(values: Sequence[object], separator: str = ",") -> str:
    return separator.join(map(str, values))


def integer(value: int) -> int:
    """`operator.index`, except that a symbolic length of PyTorch's stays symbolic."""
    return value if isinstance(value, int) or type(value).__name__ == "SymInt" else index(value)


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise AxisError(axis, rank)
    return axis % rank


# ---- Plans ----


class SharedPlan:
    def __init__(self, device: Device, text: str) -> None:
        self.handle = make_plan(device, text, instant=is_instant(device))


# Calls that differ only in their batch share a plan, which lives while one of them is cached.
_plans: WeakValueDictionary[tuple[Device, str], SharedPlan | ListPlan] = WeakValueDictionary()


def _build(builder: Callable[..., Any], *key: object) -> Array:
    return builder(*key)


class Cache:
    find = lru_cache(256)(_build)


def clear_cache() -> None:
    """Drop the cached plans. One that a CUDA graph uses stays until the graph is gone."""
    Cache.find.cache_clear()
    core.collect()


def set_cache_size(calls: int) -> None:
    """Empty the cache, and from now on keep the plans of this many distinct calls. The default is 256."""
    if index(calls) < 0:
        raise ValueError(f"the cache cannot hold {calls} calls")
    Cache.find = lru_cache(index(calls))(_build)
    core.collect()


# ---- Layouts ----


class Dimension(NamedTuple):
    size: int
    source: int
    target: int
    filter: int = 0


class Walk(NamedTuple):
    """How a transform steps through its arrays."""

    repeats: list[Dimension]  # what the library's batch has no room for takes a launch for each index
    batch: list[Dimension]
    axes: list[Dimension]
    frame_dist: int | None


def merged(dimensions: Sequence[Dimension]) -> list[Dimension]:
    """Join neighbours where all arrays allow. The order stays, because limbs follow it."""
    result: list[Dimension] = []
    for inner in (dimension for dimension in dimensions if dimension.size > 1):
        if result and result[-1][1:] == tuple(inner.size * step for step in inner[1:]):
            inner = inner._replace(size=inner.size * result.pop().size)
        result.append(inner)
    return result


def _element_strides(shape: Shape, strides: Shape | None, width: int) -> Shape | None:
    if strides is None:
        return None
    strides = tuple(stride if count > 1 else 0 for count, stride in zip(shape, strides, strict=True))
    if width == 1:
        return strides
    whole = strides[-1] == 1 and not any(stride % width for stride in strides[:-1])
    return tuple(stride // width for stride in strides[:-1]) if whole else None


def _walk(transform: Transform, source: Layout, out_strides: Shape | None) -> Walk | None:
    """None if the library's layouts cannot describe the arrays."""
    reads = _element_strides(source.shape, source.strides, transform.width)
    writes = _element_strides(transform.shape, out_strides, transform.width)
    if reads is None or writes is None or not is_nested(transform.shape[: len(writes)], writes):
        return None
    shape, frame_dist = transform.shape[: len(writes)], None
    if transform.frames == "input":
        frame_dist, reads = reads[-2], (*reads[:-2], reads[-1])
    elif transform.frames == "result":
        frame_dist, writes, shape = writes[-2], (*writes[:-2], writes[-1]), (*shape[:-2], shape[-1])
    reads = (0,) * (len(writes) - len(reads)) + reads
    every = list(map(Dimension, shape, reads, writes, transform.filter or [0] * len(shape)))
    if transform.by_parts:
        every = [
            *(Dimension(size, 2 * read, 2 * write) for size, read, write, _ in every),
            Dimension(2, 1, 1),
        ]
    batch = merged([dimension for axis, dimension in enumerate(every) if axis not in transform.axes])
    room = MOST_DIMENSIONS - bool(transform.frames)
    axes = [every[axis] for axis in transform.axes] or [Dimension(1, 1, 1)]
    if transform.frames and len(batch) == 1 and abs(batch[0].target) < abs(axes[-1].target):
        batch.insert(0, Dimension(1, 0, 0))  # so that the frames can come before the columns
    return Walk(batch[:-room], batch[-room:], axes, frame_dist)


def _layout_words(walk: Walk) -> str:
    # An axis of one element has no stride, and the dense one leads to the plainest kernel.
    words = " istride=" + listed([axis.source or int(axis.size == 1) for axis in walk.axes])
    words += " ostride=" + listed([axis.target or 1 for axis in walk.axes])
    words += "" if walk.frame_dist is None else f" fdist={walk.frame_dist}"
    if not walk.batch:
        return words
    sizes, reads, writes, filters = zip(*walk.batch, strict=True)
    is_columns = any(abs(writes[0]) < abs(axis.target) for axis in walk.axes)
    words += f" idist={listed(reads)} odist={listed(writes)}"
    words += f" filter=shared,dist:{listed(filters, ':')}" if any(filters) else ""
    # Where the batch may grow freely it is left open, so that one plan serves every count.
    return words + f" batch={listed(sizes)}" if len(sizes) > 1 or is_columns else words


def _repeat(
    run: Callable[..., None], step: Dimension, x: int, y: int, stream: int, work: int, *h: int
) -> None:
    for i in range(step.size):
        run(
            x + i * step.source, y + i * step.target, stream, work, *[at and at + i * step.filter for at in h]
        )


def allocation(shape: Shape, dtype: str, native: Callable[[str], object], device: Device) -> Launch:
    """A step that only makes its result."""
    return Launch(lambda *_: None, shape, native(dtype), int, device)


def _list_plans(device: Device) -> list[ListPlan]:
    alive = _plans.copy().items()
    return [plan for (own, _), plan in alive if own == device and isinstance(plan, ListPlan)]


def _plan_for(
    device: Device, words: str, layout: str
) -> tuple[object, Callable[..., None], Callable[[], int]]:
    """A plan, what runs it, and what tells its workspace."""
    others = _list_plans(device) if "modulus=" in words else []
    words, limbs, part = widened(words, [other.limbs for other in others])
    text = words + layout
    plan = _plans.get((device, text))
    if plan is None and limbs:
        plan = _plans[device, text] = ListPlan(make_plan(device, text), limbs, layout)
        for other in others:
            other.give_way(plan)
    elif plan is None:
        plan = _plans[device, text] = SharedPlan(device, text)
    if isinstance(plan, ListPlan):
        return plan, partial(plan.run, part), plan.workspace
    return plan, partial(core.run, plan.handle), partial(core.workspace, plan.handle)


def _is_slice_of_limbs(transform: Transform, source: Layout, walk: Walk) -> bool:
    """Where it lies, each level would need a plan, with the tables of all limbs."""
    if len(walk.batch) < 2 or "modulus=" not in transform.words:
        return False
    return widened(transform.words, [plan.limbs for plan in _list_plans(source.device)])[2] is not None


def _launch(transform: Transform, source: Layout, walk: Walk, dtype: object) -> Launch:
    plan, start, workspace = _plan_for(source.device, transform.words, _layout_words(walk))
    run: Callable[..., None] = partial(start, walk.batch[0].size if walk.batch else 1)
    read, write = (
        TYPES[name][1] * transform.width >> transform.by_parts for name in (source.dtype, transform.dtype)
    )
    for size, source_step, target_step, filter_step in walk.repeats:
        run = partial(
            _repeat,
            run,
            Dimension(size, source_step * read, target_step * write, filter_step * transform.filter_bytes),
        )
    alike = source.is_dense() and (source.shape, source.dtype) == (transform.shape, transform.dtype)
    return Launch(run, transform.shape, dtype, workspace, source.device, plan, alike)


def works_in_place(transform: Transform, array: Layout) -> bool:
    walk = _walk(transform, array, array.strides)
    whole = "len=" not in transform.words and transform.dtype == array.dtype
    return whole and walk is not None and not walk.repeats


def make_steps(
    source: Layout,
    work: Sequence[Fit | Transform],
    native: Callable[[str], object],
    out: Layout | None = None,
) -> tuple[list[Fit | Launch], bool]:
    """Plan the work, and tell whether its last step writes `out` itself."""
    steps: list[Fit | Launch] = []
    direct = False
    for item in work:
        if isinstance(item, Fit):
            steps.append(item)
        elif 0 in item.shape:
            core.describe(item.words)
            steps.append(allocation(item.shape, item.dtype, native, source.device))
        else:
            walk = _walk(item, source, item.strides())
            if walk is None or (
                (walk.repeats or _is_slice_of_limbs(item, source, walk)) and not source.is_dense()
            ):
                steps.append(Fit(source.shape, source.dtype))
                source = source._replace(strides=dense_strides(source.shape))
                walk = _walk(item, source, item.strides())
            into = (
                _walk(item, source, out.strides)
                if out and item is work[-1] and out.dtype == item.dtype
                else None
            )
            assert walk is not None
            direct = into is not None and len(into.repeats) <= len(walk.repeats)
            steps.append(_launch(item, source, into if into and direct else walk, native(item.dtype)))
        source = Layout(item.shape, dense_strides(item.shape), item.dtype, source.device)
    return steps, direct and isinstance(work[-1], Transform)
