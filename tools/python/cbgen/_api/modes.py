"""Fourier transforms that are centred, or that keep only the lowest frequencies."""

from collections.abc import Sequence
from operator import index

from cbgen._api import apply
from cbgen._dispatch import Request, classify, is_tensor
from cbgen._fourier import fourier as build
from cbgen._fourier import resolve, result_shape
from cbgen._steps import Array, integer
from cbgen.fft import Axes, Norm


def _request(
    name: str, x: Array, s: Sequence[int] | None, axes: Axes, norm: Norm
) -> tuple[Request, list[int]]:
    """A request with all its lengths and axes, and the whole result's lengths along those."""
    shape = x.shape if is_tensor(x) else classify(x)[1].shape
    pairs = resolve(name, shape, s and [integer(n) for n in s], axes and [index(axis) for axis in axes])
    whole = result_shape(name, shape, pairs)
    pairs = pairs if name == "irfft" else pairs[::-1]
    if len({axis for axis, _ in pairs}) < len(pairs):
        raise ValueError("all axes must be unique")
    for i, (axis, n) in enumerate(pairs):
        room = n // 2 + 1 if name == "irfft" and i == len(pairs) - 1 else n
        if shape[axis] > room:
            raise ValueError(f"axis {axis} has {shape[axis]} elements, but its transform takes only {room}")
    lengths, axes = tuple([n for _, n in pairs]), tuple([axis for axis, _ in pairs])
    return (build, name, lengths, axes, norm), [whole[axis] for axis in axes]


def fourier(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    *,
    real: bool = False,
    modes: Sequence[int] | None = None,
    centered: bool = False,
    out: Array = None,
) -> Array:
    """`fftn`, or with `real` `rfftn`, of which only the lowest `modes` are computed and stored.

    They lie as `fftfreq` orders that many. With `centered`, element `len // 2` of each axis is the origin, as
    after `fftshift`, in both `x` and the result. The halved axis of a real transform always starts at zero.
    """
    if axes is None and s is None and modes is not None:
        axes = range(-len(modes), 0)
    request, whole = _request("rfft" if real else "fft", x, s, axes, norm)
    kept = whole if modes is None else [integer(count) for count in modes]
    if len(kept) != len(whole) or not all(
        [1 <= count <= most for count, most in zip(kept, whole, strict=True)]
    ):
        raise ValueError(f"modes must be from 1 to {whole} for the axes {list(request[3])}, not {kept}")
    return apply(x, (*request, tuple(kept), *(("centered",) * 2 if centered else ("start", "ends"))), out)


def ifourier(
    x: Array,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    *,
    real: bool = False,
    centered: bool = False,
    out: Array = None,
) -> Array:
    """The inverse of `fourier`, with the lengths `s`. The higher frequencies that `x` lacks are zero."""
    request, _ = _request("irfft" if real else "ifft", x, s, axes, norm)
    return apply(x, (*request, (), *(("centered",) * 2 if centered else ("ends", "start"))), out)
