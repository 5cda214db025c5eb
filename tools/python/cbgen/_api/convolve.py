"""Convolution in all its modes."""

from collections.abc import Sequence
from functools import partial
from operator import index
from typing import Literal, TypeAlias

import numpy as np

from cbgen._api.integers import Modulus
from cbgen._convolve import LINEAR, VIA, run, windowed
from cbgen._dispatch import classify, companion, is_tensor
from cbgen._steps import MOST_DIMENSIONS, Array, listed
from cbgen._transforms import as_words, word

Mode: TypeAlias = Literal["full", "same", "valid", "causal", "cyclic", "negacyclic", "xor", "or", "and"]


def _check_request(mode: str, ndim: int, modulus: str) -> None:
    if mode not in LINEAR and mode != "cyclic" and mode not in VIA:
        raise ValueError(f"mode is one of {listed([*LINEAR, 'cyclic', *VIA], ', ')}, not {mode!r}")
    most = 1 if mode in VIA else MOST_DIMENSIONS
    if not 1 <= ndim <= most:
        raise ValueError(f"ndim is at least 1, and for the {mode} convolution at most {most}, not {ndim}")
    if mode == "negacyclic" and not modulus:
        raise ValueError("the negacyclic convolution needs a modulus")


def convolve(
    x: Array,
    h: Array,
    mode: Mode = "full",
    *,
    ndim: int = 1,
    axis: int | Sequence[int] | None = None,
    modulus: Modulus | None = None,
) -> Array:
    """Convolve the last `ndim` axes of `x` and of the filter `h`, or those in `axis`. The others broadcast.

    "full", "same" and "valid" are as in `scipy.signal.fftconvolve`, and "causal" is the start of "full", as
    long as `x`. "cyclic" and "negacyclic" wrap around at the length of `x`. "xor", "or" and "and" combine
    indices by that operation instead of adding them. With a `modulus`, as for `ntt` or any number from 2
    to 2^64, the result is exact.
    """
    ndim, words = index(ndim), word("modulus", modulus)
    axes = (
        []
        if axis is None
        else [index(axis)]
        if isinstance(axis, int | np.integer)
        else [index(each) for each in axis]
    )
    if axis is not None and ndim not in (1, len(axes)):
        raise ValueError(f"ndim is {ndim}, but axis has {len(axes)} entries")
    _check_request(mode, ndim if axis is None else len(axes), words)
    if is_tensor(x) and is_tensor(h):
        import cbgen.torch as tensors

        return tensors._convolve(x, h, mode, ndim, words, axes)
    kind, x = classify(as_words(x, words))
    return windowed(partial(run, kind), x, companion(kind, as_words(h, words), "h"), mode, ndim, words, axes)
