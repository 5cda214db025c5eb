"""Convolutions: one plan for the filter's spectrum, and one for all the rest."""

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Any

import numpy as np

from cbgen import _exact
from cbgen._arrays import Kind
from cbgen._dispatch import Steps, Work, check_device, execute
from cbgen._fourier import HALVES, REAL_PART, complex_dtype
from cbgen._frames import Frame, choose_frames
from cbgen._steps import (
    TYPES,
    Array,
    Cache,
    Fit,
    Layout,
    Shape,
    Transform,
    checked_axis,
    listed,
    make_steps,
)
from cbgen._transforms import check_limbs, check_width, element_axes, ring

LINEAR = ("full", "same", "valid", "causal")
VIA = {"negacyclic": "ntt wrap=negacyclic", "xor": "wht", "or": "zeta", "and": "zeta sets=superset"}
SINGLE = {"float16": "float32", "bfloat16": "float32", "complex32": "complex64"}
COLUMNS = 8  # that a block holds, along an axis that is not the last


def result_dtype(x: str, h: str, product: str, modulus: str) -> str:
    if modulus:
        return ring(x, modulus, TYPES[ring(h, modulus).stored][1]).result
    if product in VIA:
        if x != h:
            raise TypeError(f"x is {x}, but h is {h}")
        if product == "xor" and "int" in x:
            raise TypeError(
                "the xor convolution of integers needs a modulus, because it divides by the length"
            )
        return x
    spectra = (complex_dtype(x), complex_dtype(h))
    if x == h and x in TYPES and "int" not in x:
        return x
    spectrum = "complex128" if "complex128" in spectra else "complex64"
    return spectrum if x in REAL_PART or h in REAL_PART else REAL_PART[spectrum]


def _fast_length(least: int, power_of_two: bool) -> int:
    power = 1 << (least - 1).bit_length()
    if power_of_two or power < 64:
        return power
    return next(n for n in (power // 8 * 5, power // 8 * 6, power) if n >= least)


def _converted(source: Layout, dtype: str, result: str, modulus: str) -> tuple[Work, str]:
    """What brings a factor to a dtype that the kernel reads, and the types as words of problem text."""
    if modulus:
        found = ring(source.dtype, modulus, TYPES[dtype][1])
        stored, types = found.stored, found.types
    else:  # a kernel widens real halves as it reads them
        stored = source.dtype if source.dtype in HALVES and dtype == "float32" else dtype
        types = f" itype={TYPES[stored][0]} otype={TYPES[result][0]}"
    return [] if stored == source.dtype else [Fit(source.shape, stored)], types


def _is_product(x: int, h: int, kept: int, correlate: bool) -> bool:
    """Along an axis where a factor has one term, nothing is summed, and so a NaN must not spread."""
    return (h == 1 and kept <= x) or (x == 1 and kept <= h and not correlate)


def _prepare(
    kind: Kind,
    x_described: Hashable,
    h_described: Hashable,
    product: str,
    least: Shape,
    kept: Shape,
    modulus: str,
    correlate: bool,
    axes: Shape = (),
) -> tuple[Steps, Steps]:
    x, h = kind.layout(x_described), kind.layout(h_described)
    check_device(x, h, "h")
    dtype = result_dtype(x.dtype, h.dtype, product, modulus)
    via = VIA.get(product, "ntt" if modulus else "fft" if dtype in REAL_PART else "rfft")
    spectrum_dtype = complex_dtype(dtype) if via == "rfft" else SINGLE.get(dtype, dtype)
    width, limbs = (1, 0) if "fft" in via else ring(dtype, modulus)[3:]
    check_width(x.shape, width)
    check_width(h.shape, width)
    tail = (width,) if width > 1 else ()
    x_shape, h_shape, shape = shapes(x.shape, h.shape, kept, axes, len(tail), np.broadcast_shapes)
    n = {
        axis % len(shape): _fast_length(count, bool(modulus)) if product == "linear" else count
        for axis, count in zip(axes or range(-len(least), 0), least, strict=True)
        if "fft" not in via or not _is_product(x_shape[axis], h_shape[axis], shape[axis], correlate)
    }
    others = [axis for axis in range(len(shape)) if axis not in n]
    check_limbs(tuple(shape[axis] for axis in others), limbs)
    filters = {axis: min(h_shape[axis], shape[axis]) for axis in others}
    if limbs > 1:
        filters[others[-1]] = limbs

    def along(of: Shape | dict[int, int]) -> list[int]:
        return [max(of[axis], 1) for axis in n] or [1]

    frames: Sequence[Frame] = ()
    if product == "linear" and "fft" in via and n and 0 not in shape and max(x_shape) <= 2**30:
        size = (
            TYPES[spectrum_dtype][1]
            // (2 if via == "rfft" else 1)
            * (COLUMNS if prod(shape[max(n) + 1 :]) > 1 else 1)
        )
        share = prod(filters.values()) / prod(shape[axis] for axis in others)
        frames = choose_frames(along(h_shape), along(shape), along(n), size, share)
    n |= zip(n, [frame.n for frame in frames], strict=False)
    bins = {**n, max(n): n[max(n)] // 2 + 1} if via == "rfft" and n else n
    spectra = shape if 0 in shape else tuple((filters | bins)[axis] for axis in range(len(shape)))
    spectrum = Transform("", tuple(n), spectra + tail, spectrum_dtype, width, axes_last=not tail)
    shared = prod(filters.values()) <= max(limbs, 1)
    apart = tuple(
        0 if shared or count == 1 else step // width
        for count, step in zip(spectra, spectrum.strides(), strict=False)
    )

    def steps(source: Layout, stored: Shape, words: str, like: Transform) -> Steps:
        work, types = _converted(source, dtype, like.dtype, modulus)
        words += f"{modulus} n={listed(along(n), 'x')} ilen={listed(along(stored), 'x')}{types}"
        return make_steps(source, [*work, like._replace(words=words)], kind.native)[0]

    words = f"conv via={via} olen={listed(along(shape), 'x')}{' correlate=yes' if correlate else ''}"
    words += f" hop={listed([frame.hop for frame in frames], 'x')}" if frames else ""
    whole = Transform(
        "",
        tuple(n),
        shape + tail,
        dtype,
        width,
        filter=apart,
        filter_bytes=width * TYPES[spectrum_dtype][1],
        frames="hidden" if frames else "",
    )
    return steps(h, h_shape, via, spectrum), steps(x, x_shape, words, whole)


def shapes(
    x: Shape, h: Shape, kept: Shape, axes: Shape, tail: int, broadcast: Callable[..., Any]
) -> list[Shape]:
    """Of the factors and the result, in one rank and without an element's axis. `axes` count from the end."""
    rank = max(len(x), len(h)) - tail
    x, h = (((1,) * rank + tuple(shape[: len(shape) - tail]))[-rank:] for shape in (x, h))
    lengths = dict(zip(axes or range(-len(kept), 0), kept, strict=True))
    batch = broadcast(
        *[[1 if axis in lengths else shape[axis] for axis in range(-rank, 0)] for shape in (x, h)]
    )
    return [x, h, tuple([lengths.get(axis, batch[axis]) for axis in range(-rank, 0)])]


def run(kind: Kind, x: Array, h: Array, *request: Array) -> Array:
    """The first `kept` terms of a product of length `least`, or for a linear one any length from there on."""
    product, least, _, modulus = request[:4]
    if modulus and _exact.is_needed(product, least, modulus):
        first, second = kind.layout(kind.describe(x)), kind.layout(kind.describe(h))
        check_device(first, second, "h")
        dtype = result_dtype(first.dtype, second.dtype, product, modulus)
        return _exact.convolve(_run_directly, kind, x, h, dtype, *request)
    return _run_directly(kind, x, h, *request)


def _run_directly(kind: Kind, x: Array, h: Array, *request: Hashable) -> Array:
    prepare, finish = Cache.find(_prepare, kind, kind.describe(x), kind.describe(h), *request)
    return execute(kind, finish, x, (execute(kind, prepare, h),))


def _window(mode: str, x: int, h: int) -> tuple[int, int, int]:
    """Along one axis: the least length of the transform, and the start and stop of the terms wanted."""
    if mode in LINEAR and (x < 1 or h < 1):
        return max(x, h, 1), 0, 0
    if mode not in LINEAR:
        if x < 1 or h < 1:
            raise ValueError(f"the {mode} convolution needs at least one element of x and of h")
        if h > x:
            raise ValueError(f"the {mode} convolution needs an h no longer than x, but {h} exceeds {x}")
        return x, 0, x
    if mode == "valid":
        start, stop = min(x, h) - 1, max(x, h)
    else:
        start = (h - 1) // 2 if mode == "same" else 0
        stop = x + h - 1 if mode == "full" else start + x
    return max(x + h - 1 - start, stop, h), start, stop  # terms before `start` may wrap around


def chosen_axes(x: Array, h: Array, axes: Sequence[int], tail: int) -> tuple[Array, list[int]]:
    """The filter with all its axes in place, and the convolved axes, in order and counted from the end."""
    rank = max(len(x.shape), len(h.shape)) - tail
    given = [checked_axis(axis, rank) - rank for axis in axes]
    if len(set(given)) < len(given):
        raise ValueError("all axes must be unique")
    chosen = sorted(given)
    if len(h.shape) - tail == len(chosen) < rank and chosen[0] < -len(chosen):
        h = h[
            tuple(
                [slice(None) if axis in chosen else None for axis in range(chosen[0], 0)]
                + [slice(None)] * tail
            )
        ]
    return h, chosen


def windowed(
    product: Callable[..., Array],
    x: Array,
    h: Array,
    mode: str,
    ndim: int,
    modulus: str,
    axes: Sequence[int] = (),
) -> Array:
    """The terms that a mode asks for, from a `product` that takes the arguments of `run`."""
    tail = element_axes(modulus)
    h, axes = chosen_axes(x, h, axes, tail) if axes else (h, range(-ndim, 0))
    if min(len(x.shape), len(h.shape)) < tail - axes[0]:
        raise ValueError(f"x and h need {tail - axes[0]} axes, but have shapes {x.shape} and {h.shape}")
    pairs = [(x.shape[axis - tail], h.shape[axis - tail]) for axis in axes]
    if mode == "valid" and any([a > b > 1 for a, b in pairs]) and any([b > a > 1 for a, b in pairs]):
        raise ValueError(
            f"valid needs one of the shapes {x.shape} and {h.shape} to be no smaller on any axis"
        )
    windows = [_window(mode, a, b) for a, b in pairs]
    least, kept = tuple([window[0] for window in windows]), tuple([window[2] for window in windows])
    if mode in LINEAR and all([2 * a < b for a, b in pairs]):  # the shorter factor makes the better filter
        x, h = h, x
    y = product(x, h, "linear" if mode in LINEAR else mode, least, kept, modulus, False, tuple(axes))
    if mode not in ("same", "valid"):
        return y
    starts = {axis - tail: window[1] for axis, window in zip(axes, windows, strict=True)}
    return y[(..., *[slice(starts.get(axis), None) for axis in range(axes[0] - tail, 0)])]
