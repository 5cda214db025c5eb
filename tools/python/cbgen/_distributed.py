"""Calls on the DTensors of torch.distributed, as calls on their local tensors with exchanges between them.

An exchange makes one axis whole and splits another, among the ranks of one dimension of the mesh. The axis
that it splits lies outermost in the send buffer, so that each rank's share, of whatever length, is one run.
"""

from collections.abc import Callable, Collection, Sequence
from math import prod
from typing import Any, NamedTuple

import torch
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from cbgen import _fourier
from cbgen._convolve import chosen_axes
from cbgen._dispatch import Request, run
from cbgen._gradients import GRADIENTS, Saved
from cbgen._lib import core
from cbgen._operators import hashable
from cbgen._steps import Array, Shape, Transform, dense_strides
from cbgen._stft import Framing
from cbgen._tensors import dtype_name, kind_of
from cbgen._transforms import element_axes

# What the other axes of a real transform get.
COMPLEX = {"rfft": "fft", "irfft": "ifft", "hfft": "fft", "ihfft": "ifft"}


# ---- Placements ----


def _axis_of(placement: object) -> int | None:
    return placement.dim if type(placement) is Shard else None  # type: ignore[attr-defined]


def _split_axes(x: Array) -> dict[int, int]:
    """For each dimension of the mesh that divides the tensor, the axis."""
    axes = {m: _axis_of(placement) for m, placement in enumerate(x.placements) if x.device_mesh.size(m) > 1}
    return {m: axis for m, axis in axes.items() if axis is not None}


def _placed(x: Array, changes: dict[int, int | None]) -> Array:
    """With those dimensions of the mesh on other axes, or on none. Partial sums and the like are resolved."""
    axes = [changes.get(m, _axis_of(placement)) for m, placement in enumerate(x.placements)]
    placements = tuple(Replicate() if axis is None else Shard(axis) for axis in axes)
    return x if placements == x.placements else x.redistribute(placements=placements)


class _Local(torch.autograd.Function):  # type: ignore[misc]
    """`to_local` would guess its gradient's strides from the shard. With uneven shards the ranks then
    disagree, and only some of them enter a collective."""

    @staticmethod
    def forward(ctx: Array, x: Array, gradient_placements: Sequence[object]) -> Array:
        ctx.layout = x.device_mesh, gradient_placements, x.shape
        local = x.to_local()
        return (local.wait() if isinstance(local, AsyncCollectiveTensor) else local).detach()

    @staticmethod
    def backward(ctx: Array, gradient: Array) -> Request:
        return _Global.apply(gradient, *ctx.layout), None


class _Global(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Array, local: Array, mesh: Array, placements: Sequence[object], shape: Shape) -> Array:
        ctx.axes = dict(enumerate(map(_axis_of, placements)))
        return DTensor.from_local(
            local.detach().contiguous(),
            mesh,
            placements,
            shape=torch.Size(shape),
            stride=dense_strides(shape),
        )

    @staticmethod
    def backward(ctx: Array, gradient: Array) -> Request:
        return _local(_placed(gradient, ctx.axes)), None, None, None


def _local(x: Array) -> Array:
    return _Local.apply(x, x.placements)


def _with_whole(x: Array, axes: Collection[int]) -> Array:
    split = _split_axes(x)
    others = [axis for axis in range(x.ndim) if axis not in axes and x.shape[axis] > 1]
    longest = max(others, key=lambda axis: (axis not in split.values(), x.shape[axis]), default=None)
    return _placed(x, {m: longest for m, axis in split.items() if axis in axes})


def _as_pencils(x: Array, axes: Collection[int]) -> Array:
    """Exchanges need a whole axis, and at most one dimension of the mesh on each of `axes`."""
    split = _split_axes(x)
    changes: dict[int, int | None] = {}
    free = [axis for axis in range(x.ndim) if axis not in split.values()]
    for m, axis in reversed(split.items()):
        shared = any(other < m and split[other] == axis for other in split)
        if axis in axes and (shared or not free):
            changes[m] = free.pop(0) if len(free) > 1 else None
            free += [] if shared else [axis]
    return _placed(x, changes)


# ---- The two kinds of step, each with its gradient ----


class Exchange(NamedTuple):
    group: Any
    gathered: int  # the axis that becomes whole
    length: int  # which it then has
    split: int


def _shares(length: int, ranks: int) -> list[int]:
    """As DTensor deals an axis out: the last ranks get less, or nothing."""
    most = -(-length // ranks)
    return [max(0, min(most, length - rank * most)) for rank in range(ranks)]


def _empty(like: Array, shape: Sequence[int], dtype: object, outermost: int) -> Array:
    others = [count for axis, count in enumerate(shape) if axis != outermost]
    return like.new_empty([shape[outermost], *others], dtype=dtype).movedim(0, outermost)


class _Exchange(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Array, x: Array, exchange: Exchange) -> Array:
        group, gathered, length, split = exchange
        ctx.opposite = Exchange(group, split, x.shape[split], gathered)
        sent = x.movedim(split, 0).resolve_conj().resolve_neg().contiguous()
        rows, at = _shares(len(sent), group.size()), gathered + (gathered < split)
        shapes = [
            (rows[group.rank()], *sent.shape[1:at], share, *sent.shape[at + 1 :])
            for share in _shares(length, group.size())
        ]
        counts, size = [prod(shape) for shape in shapes], x.element_size()
        received = x.new_empty(sum(counts))
        torch.distributed.all_to_all_single(  # as bytes, which every backend carries
            received.view(torch.uint8),
            sent.view(-1).view(torch.uint8),
            [count * size for count in counts],
            [share * prod(sent.shape[1:]) * size for share in rows],
            group,
        )
        parts = [part.view(shape) for part, shape in zip(received.split(counts), shapes, strict=True)]
        return torch.cat(parts, at).movedim(0, split)

    @staticmethod
    def backward(ctx: Array, gradient: Array) -> Request:
        return _Exchange.apply(gradient, ctx.opposite), None


class _Fourier(torch.autograd.Function):  # type: ignore[misc]
    """A local transform. `outermost` holds the axis that lies so in its result, and that of its gradient."""

    @staticmethod
    def forward(ctx: Array, x: Array, arguments: Request, outermost: tuple[int, int]) -> Array:
        ctx.arguments, ctx.outermost, ctx.shape, ctx.dtype = arguments, outermost, x.shape, x.dtype
        last = _fourier.fourier(tuple(x.shape), dtype_name(x.dtype), *arguments)[-1]
        out = _empty(x, last.shape, getattr(torch, last.dtype), outermost[0]) if outermost[0] else None
        return run(kind_of(x), x, (_fourier.fourier, *arguments), out)

    @staticmethod
    def backward(ctx: Array, gradient: Array) -> Request:
        def call(_: str, tensors: Sequence[Array], *arguments: object) -> Array:
            return _Fourier.apply(tensors[0], hashable(arguments), ctx.outermost[::-1])

        saved = Saved(call, ctx.arguments, ctx.shape, ctx.dtype, (), ctx.needs_input_grad)
        return *GRADIENTS["fourier"](saved, gradient), None, None


# ---- Fourier transforms ----


def _ready(name: str, pending: Sequence[int], real: int | None, split: Collection[int]) -> list[int]:
    """The axes that can be transformed now. The real one goes first in a forward transform, and else last."""
    whole = [axis for axis in pending if axis not in split]
    if name in _fourier.FROM_REAL and real in pending and real not in whole:
        return []
    return [axis for axis in whole if axis != real or name in _fourier.FROM_REAL or whole == list(pending)]


def _next_exchange(
    x: Array, wanted: Collection[int], pending: Collection[int], axes: Collection[int], split: dict[int, int]
) -> tuple[int, int]:
    """A dimension of the mesh, and the axis that it goes to. That is a neighbour if one is done and long
    enough, so that the inverse transform retraces the way."""
    free = [axis for axis in range(x.ndim) if axis not in split.values()]
    *_, to, m = min(
        (to in pending, x.shape[to] < x.device_mesh.size(m), to not in axes, abs(to - axis), to, m)
        for m, axis in split.items()
        for to in free
        if axis in wanted
    )
    return m, to


def _transform(
    x: Array, name: str, lengths: dict[int, int], norm: str, kept: dict[int, int], form: Request
) -> Array:
    """`lengths` has each axis once, and the real one last."""
    x, pending = _as_pencils(x, lengths), list(lengths)
    real = pending[-1] if name in COMPLEX else None
    mesh, split, shape, local, gathered = x.device_mesh, _split_axes(x), list(x.shape), _local(x), 0
    while pending:
        now = _ready(name, pending, real, split.values())
        pending = [axis for axis in pending if axis not in now]
        m = to = 0
        if pending:
            first = real in pending and (name in _fourier.FROM_REAL or pending == [real])
            m, to = _next_exchange(x, [a for a in pending if (a == real) == first], pending, lengths, split)
        if now:
            kind = name if real in now else COMPLEX.get(name, name)
            arguments = kind, tuple(lengths[axis] for axis in now), tuple(axis - x.ndim for axis in now), norm
            own = tuple(kept[axis] for axis in now if kept)
            local = _Fourier.apply(local, (*arguments, own, *form), (to, gathered))
            shape = [local.shape[axis] if axis in now else count for axis, count in enumerate(shape)]
        if pending:
            gathered, split[m] = split[m], to
            local = _Exchange.apply(local, Exchange(mesh.get_group(m), gathered, shape[gathered], to))
    placements = [Shard(split[m]) if m in split else placement for m, placement in enumerate(x.placements)]
    return _Global.apply(local, mesh, placements, shape)


def _fourier_call(
    x: Array, name: str, s: Array, axes: Array, norm: str | None, kept: Shape = (), *form: object
) -> Array:
    pairs, norm = _fourier.resolve(name, x.shape, s, axes), _fourier.checked_norm(norm)
    if len(dict(pairs)) == len(pairs):
        ordered = pairs if name in _fourier.TO_REAL else pairs[::-1]
        return (
            _transform(x, name, dict(ordered), norm, _fourier.kept_by_axis(x.ndim, axes, kept), form)
            if pairs
            else x.clone()
        )
    real = len(pairs) - 1 if name in _fourier.TO_REAL else 0
    for i, (axis, n) in enumerate(pairs):
        x = _transform(x, name if i == real else COMPLEX.get(name, name), {axis: n}, norm, {}, form)
    return x


# ---- The rest needs its axes whole ----


def _needed_axes(transform: Transform) -> list[int]:
    """With a list of moduli, a row's place on the last axis of the batch chooses its own."""
    rank = len(transform.shape) - (transform.width > 1)
    batch = [axis for axis in range(rank) if axis not in transform.axes]
    limbs = batch[-1:] if core.describe(transform.words)["limbs"] > 1 else []
    return [*transform.axes, *limbs, *range(rank, len(transform.shape))]


def _check_member(x: Array) -> None:
    if x.device_mesh.get_coordinate() is None:
        raise ValueError("this rank is not in the DTensor's mesh")


@torch.compiler.disable  # type: ignore[untyped-decorator]
def transform(apply: Callable[[Array, Request, None], Array], x: Array, request: Request) -> Array:
    """A bad request is refused by its global shape, so that all ranks raise and none waits for another."""
    _check_member(x)
    work = request[0](tuple(x.shape), dtype_name(x.dtype), *request[1:])
    if request[0] is _fourier.fourier:
        return _fourier_call(x, *request[1:])
    x = _with_whole(x, [axis for item in work if isinstance(item, Transform) for axis in _needed_axes(item)])
    return _Global.apply(apply(_local(x), request, None), x.device_mesh, x.placements, work[-1].shape)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def shift(x: Array, axes: Sequence[int], sign: int) -> Array:
    _check_member(x)
    before = dict(enumerate(map(_axis_of, x.placements)))
    for axis in axes:
        x = _with_whole(x, [axis])
        x = _Global.apply(
            _local(x).roll(sign * (x.shape[axis] // 2), axis), x.device_mesh, x.placements, x.shape
        )
    return _placed(x, before)


def _local_factor(x: Array, batch: Shape, axes: Sequence[int | None]) -> Array:
    """`axes` count from the end. A factor broadcast over one gets a part of its gradient from each rank."""
    own = [a + x.ndim if a and a >= -x.ndim and x.shape[a] == batch[a] else None for a in axes]
    x = _placed(x, dict(enumerate(own)))
    parts = [
        Partial() if a and mine is None else p for a, mine, p in zip(axes, own, x.placements, strict=True)
    ]
    return _Local.apply(x, parts)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def convolve(
    product: Callable[..., Array], x: Array, h: Array, mode: str, ndim: int, modulus: str, along: Shape = ()
) -> Array:
    """`product` takes the same arguments, with local tensors."""
    if not (isinstance(x, DTensor) and isinstance(h, DTensor) and x.device_mesh == h.device_mesh):
        raise TypeError("if one of x and h is a DTensor, the other must be one too, on the same mesh")
    _check_member(x)
    if along:
        tail = element_axes(modulus)
        h, chosen = chosen_axes(x, h, along, tail)
        given, last = [axis - tail for axis in chosen], list(range(-len(chosen) - tail, -tail))
        return convolve(
            product, x.movedim(given, last), h.movedim(given, last), mode, len(chosen), modulus
        ).movedim(last, given)
    whole = ndim + element_axes(modulus) + ("," in modulus)
    batch = (*torch.broadcast_shapes(x.shape[:-whole], h.shape[:-whole]), *[0] * whole)
    axes: list[int | None] = [None] * x.device_mesh.ndim
    for factor in (h, x):  # that of x prevails
        for m, axis in _split_axes(factor).items():
            if factor.shape[axis] == batch[axis - factor.ndim] > 0:
                axes[m] = axis - factor.ndim
    y = product(_local_factor(x, batch, axes), _local_factor(h, batch, axes), mode, ndim, modulus)
    placements = [Shard(axis + y.ndim) if axis else Replicate() for axis in axes]
    leading = batch[:-whole]
    return _Global.apply(y, x.device_mesh, placements, (*leading, *y.shape[len(leading) :]))


@torch.compiler.disable  # type: ignore[untyped-decorator]
def frames(run_local: Callable[..., Array], x: Array, window: Array, framing: Framing) -> Array:
    """Each rank gives the window a part of its gradient."""
    _check_member(x)
    own = 1 + framing.inverse
    x = _with_whole(x, range(x.ndim - own, x.ndim))
    if isinstance(window, DTensor):
        parts = [Partial() if placement.is_shard() else Replicate() for placement in x.placements]
        window = _Local.apply(_placed(window, dict.fromkeys(range(len(parts)))), parts)
    elif window is not None and window.requires_grad:
        raise TypeError("a window with a gradient must be a DTensor, as the input is")
    y = run_local(_local(x), window, framing)
    return _Global.apply(y, x.device_mesh, x.placements, (*x.shape[:-own], *y.shape[x.ndim - own :]))
