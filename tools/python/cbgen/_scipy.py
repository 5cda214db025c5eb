"""SciPy's protocol for a backend. What cbgen lacks, such as long doubles, is declined."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from operator import index
from typing import Any

import numpy as np

from cbgen._api import apply
from cbgen._arrays import NUMPY
from cbgen._dispatch import classify
from cbgen._fourier import FROM_REAL, TO_REAL, fourier
from cbgen._steps import Array, Shape, checked_axis

__ua_domain__ = "numpy.scipy.fft"

NAMES = ("fft", "ifft", *FROM_REAL, *TO_REAL)


@cache
def _decline() -> Array:
    """As the global backend we have taken the place of SciPy's own, so it must be registered to come next."""
    import scipy.fft

    scipy.fft.register_backend("scipy")
    return NotImplemented


def _integers(values: int | Sequence[int] | None) -> Shape | None:
    return None if values is None else tuple(map(index, np.atleast_1d(values).tolist()))


def _as_numbers(x: Array) -> Array:
    """An array as SciPy would take it, or None for long doubles."""
    kind, x = classify(x)
    if kind is not NUMPY or (x.dtype.kind in "biuc" and x.dtype.char != "G") or x.dtype.char in "fd":
        return x
    return None if x.dtype.char in "gG" else x.astype(np.float32 if x.dtype.char == "e" else np.float64)


def _cosine(function: Callable[..., Any], x: Array, *rest: Array, **named: Array) -> Array:
    x = _as_numbers(x)
    return _decline() if x is None else function(x, *rest, **named)


# The next three have SciPy's signatures. cbgen never overwrites, and has no use for workers.
def _over(
    name: str,
    x: Array,
    s: Array = None,
    axes: Array = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: object = None,
    several: bool = True,
) -> Array:
    x = _as_numbers(x)
    if plan is not None or x is None:
        return _decline()
    if workers is not None and (workers == 0 or workers < -(os.cpu_count() or 1)):
        raise ValueError("workers must not be zero" if workers == 0 else "workers value out of range")
    axes = _integers(axes)
    if axes and len({checked_axis(axis, len(x.shape)) for axis in axes}) != len(axes):
        raise ValueError("all axes must be unique")
    lengths: tuple[int | None, ...] | None = _integers(s)
    if (
        name in TO_REAL
        and s is None
        and several
        and x.shape
        and x.shape[checked_axis(axes[-1] if axes else -1, len(x.shape))] == 1
    ):
        lengths = (None,) * (len(axes or x.shape) - 1) + (1,)  # where NumPy refuses a length of zero
    return apply(x, (fourier, name, lengths, axes, norm))


def _over_two(
    name: str, x: Array, s: Array = None, axes: Array = (-2, -1), *rest: Array, **named: Array
) -> Array:
    return _over(name, x, s, axes, *rest, **named)


def _along(name: str, x: Array, n: int | None = None, axis: int = -1, *rest: Array, **named: Array) -> Array:
    if n is not None and n < 1:
        raise ValueError(f"a transform needs at least one point, not {n}")
    return _over(name, x, n, axis, *rest, several=False, **named)


def __ua_function__(method: Callable[..., Any], arguments: Sequence[Any], named: dict[str, Any]) -> Array:
    if method.__name__.removeprefix("i").removesuffix("n") in ("dct", "dst"):
        return _cosine(getattr(sys.modules["cbgen.fft"], method.__name__), *arguments, **named)
    for suffix, function in (("", _along), ("2", _over_two), ("n", _over)):
        name = method.__name__.removesuffix(suffix)
        if name in NAMES:
            return function(name, *arguments, **named)
    return _decline()
