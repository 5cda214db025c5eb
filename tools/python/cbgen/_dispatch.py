"""Runs a request on an array of any kind. A request is a builder of work, followed by its arguments."""

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cbgen._arrays import NUMPY, Kind
from cbgen._foreign import FOREIGN, is_on_gpu
from cbgen._steps import TYPES, Array, Cache, Fit, Launch, Layout, Transform, make_steps, works_in_place

Request: TypeAlias = tuple[Any, ...]
Steps: TypeAlias = Sequence[Fit | Launch]
Work: TypeAlias = list[Fit | Transform]

# The types whose arrays need no closer look.
_kinds: dict[type, Kind] = {np.ndarray: NUMPY}


def is_tensor(x: Array) -> bool:
    return hasattr(x, "__torch_function__")


def classify(x: Array) -> tuple[Kind, Array]:
    """The kind of an array, and the array. Whatever is no device array is left to `numpy.asarray`."""
    kind = _kinds.get(type(x))
    if kind:
        return kind, x
    if is_tensor(x):
        import cbgen._tensors as tensors

        return tensors.kind_of(x), x
    if isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ())):
        from cbgen._cupy import CUPY

        return _kinds.setdefault(type(x), CUPY), x
    return (FOREIGN, x) if is_on_gpu(x) else (NUMPY, np.asarray(x))


def companion(kind: Kind, array: Array, name: str) -> Array:
    """Another argument of a call, which must be of the first one's kind."""
    other, array = classify(array)
    if other is not kind:
        raise TypeError(f"the input is a {kind.name}, but {name} is a {other.name}")
    return array


def destination(kind: Kind, out: Array) -> Array:
    if kind is NUMPY and not isinstance(out, np.ndarray):
        raise TypeError(f"the input is a {kind.name}, but out is a {type(out).__name__}")
    out = companion(kind, out, "out")
    kind.will_write(out)
    return out


def check_device(first: Layout, other: Layout, name: str) -> None:
    if first.device.gpu != other.device.gpu:
        raise ValueError(f"the input is on GPU {first.device.gpu}, but {name} is on GPU {other.device.gpu}")


def execute(kind: Kind, steps: Steps, x: Array, extras: Sequence[Array] = ()) -> Array:
    for step in steps:
        x = kind.launch(step, x, None, extras) if isinstance(step, Launch) else kind.fit(step, x)
    return x


def _prepare(kind: Kind, described: Hashable, request: Request) -> Steps:
    source = kind.layout(described)
    return make_steps(source, request[0](source.shape, source.dtype, *request[1:]), kind.native)[0]


def rank_of_kind(dtype: str) -> int:
    """NumPy's `same_kind` casting goes up this ladder only."""
    return 2 if "complex" in dtype else 1 if "float" in dtype else 0


def _prepare_into(
    kind: Kind, described: Hashable, request: Request, out: Hashable, same_start: bool
) -> tuple[Steps, Callable[[int], bool]]:
    """The steps, and whether the last one may write an `out` that starts so many bytes after the input."""
    source, target = kind.layout(described), kind.layout(out)
    check_device(source, target, "out")
    work: Work = request[0](source.shape, source.dtype, *request[1:])
    if target.shape != work[-1].shape:
        raise ValueError(f"out has shape {target.shape}, but the result has {work[-1].shape}")
    if rank_of_kind(target.dtype) < rank_of_kind(work[-1].dtype):
        raise TypeError(f"out is {target.dtype}, which cannot hold a {work[-1].dtype} result")
    only = work[0]
    if (
        same_start
        and len(work) == 1
        and isinstance(only, Transform)
        and source == target
        and works_in_place(only, source)
    ):
        in_place = only._replace(words=only.words + " place=in")
        return make_steps(source, [in_place], kind.native, target)[0], lambda _: True
    steps, direct = make_steps(source, work, kind.native, None if kind.on_host else target)
    if not direct or len(steps) > 1 or source.dtype not in TYPES:
        return steps, lambda _: direct
    read, written = source.span(), target.span()
    return steps, lambda offset: offset + written.start >= read.stop or offset + written.stop <= read.start


def _run_into(kind: Kind, x: Array, request: Request, out: Array, extras: Sequence[Array]) -> Array:
    target = destination(kind, out)
    offset = kind.address(target) - kind.address(x)
    same_start = offset == 0 and not kind.on_host
    steps, may_write = Cache.find(
        _prepare_into, kind, kind.describe(x), request, kind.describe(target), same_start
    )
    if may_write(offset):
        kind.launch(steps[-1], execute(kind, steps[:-1], x), target, extras)
    else:
        kind.assign(target, execute(kind, steps, x, extras))
    return out


def run(kind: Kind, x: Array, request: Request, out: Array = None, extras: Sequence[Array] = ()) -> Array:
    if out is not None:
        return _run_into(kind, x, request, out, extras)
    return execute(kind, Cache.find(_prepare, kind, kind.describe(x), request), x, extras)
