"""The work of a transform in frames, and of its inverse."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cbgen._arrays import Kind
from cbgen._dispatch import Steps, Work, check_device, classify, companion, execute
from cbgen._fourier import HALVES, REAL_PART, complex_dtype
from cbgen._steps import TYPES, Array, Cache, Fit, Shape, Transform, make_steps

EDGES = {"constant": "zero", "reflect": "reflect", "replicate": "repeat", "circular": "wrap"}
LEAST_ENVELOPE = 1e-11


class Framing(NamedTuple):
    """Either direction. In memory the frames are the axis before the last, and each has all its bins."""

    inverse: bool
    real: bool
    n: int
    hop: int
    start: int  # the index in the first frame of the first sample
    extent: int  # the frames, or for the inverse the samples
    norm: str
    doubled: bool = False
    extras: str = ""  # words that are not linear, or that no gradient mirrors


def result_of(shape: Shape, dtype: str, window_dtype: str, framing: Framing) -> tuple[Shape, str]:
    """A window's dtype counts as it would in a product."""
    spectra = {complex_dtype(dtype), complex_dtype(window_dtype or dtype)}
    spectrum = "complex128" if "complex128" in spectra else "complex64"
    if framing.inverse:
        return (*shape[:-2], framing.extent), REAL_PART[spectrum] if framing.real else spectrum
    bins = framing.n // 2 + 1 if framing.real else framing.n
    return (*shape[:-1], framing.extent, bins), REAL_PART[
        spectrum
    ] if "output=" in framing.extras else spectrum


def _prepare(
    kind: Kind, described: Hashable, window_described: Hashable, framing: Framing
) -> tuple[Steps, Steps]:
    x, window = kind.layout(described), kind.layout(window_described) if window_described else None
    shape, result = result_of(x.shape, x.dtype, window.dtype if window else "", framing)
    spectrum = complex_dtype(result)
    stored = spectrum if framing.inverse or not framing.real else REAL_PART[spectrum]
    stored = x.dtype if x.dtype in HALVES and stored == "float32" else stored
    words = f"{'rfft' if framing.real else 'fft'} n={framing.n} hop={framing.hop}"
    words += f" norm={framing.norm}{framing.extras}"
    words += f" itype={TYPES[stored][0]} otype={TYPES[result][0]}{' bins=doubled' if framing.doubled else ''}"
    if framing.inverse:
        words += f" dir=inverse frames={x.shape[-2]} ostart={framing.start} olen={framing.extent}"
    else:
        words += f" frames={framing.extent} istart={framing.start} ilen={x.shape[-1]}"
    fitting: Steps = []
    if window is not None:
        check_device(x, window, "window")
        is_complex = window.dtype in REAL_PART
        words += f" {'o' if framing.inverse else 'i'}vector={'complex' if is_complex else 'real'}"
        wanted = spectrum if is_complex else REAL_PART[spectrum]
        fitting = [] if window.is_dense() and window.dtype == wanted else [Fit(window.shape, wanted)]
    axis = len(x.shape) - 1 - framing.inverse
    work: Work = [] if stored == x.dtype else [Fit(x.shape, stored)]
    work.append(Transform(words, (axis,), shape, result, frames="input" if framing.inverse else "result"))
    return fitting, make_steps(x, work, kind.native)[0]


@lru_cache(64)
def _least_envelope(squares: bytes, hop: int, frames: int, start: int, stop: int) -> float:
    parts = np.frombuffer(squares)
    parts = np.append(parts, np.zeros(-len(parts) % hop)).reshape(-1, hop)
    # Row i of the envelope adds up the parts from i - frames + 1 to i, so its middle rows are all alike.
    first, last, count = start // hop, (stop - 1) // hop, len(parts)
    rows = {*range(first, min(first + count, last) + 1), *range(max(last - count - 1, first), last + 1)}
    return float(
        min(
            parts[max(i - frames + 1, 0) : i + 1].sum(0)[max(start - i * hop, 0) : stop - i * hop].min()
            for i in rows
        )
    )


def check_window(kind: Kind, window: Array, frames: int, framing: Framing) -> None:
    values = np.ones(framing.n) if window is None else kind.to_host(window)
    span = (framing.start, framing.start + framing.extent)
    if (
        values is not None
        and _least_envelope(np.square(values, dtype=float).tobytes(), framing.hop, frames, *span)
        < LEAST_ENVELOPE
    ):
        raise RuntimeError(
            "the windows leave a sample uncovered, so the STFT has no inverse: overlap them more"
        )


def run(kind: Kind, x: Array, window: Array, framing: Framing) -> Array:
    fitting, steps = Cache.find(
        _prepare, kind, kind.describe(x), None if window is None else kind.describe(window), framing
    )
    if "envelope" in framing.extras:
        check_window(kind, window, x.shape[-2], framing)
    window = execute(kind, fitting, window)
    return execute(kind, steps, x, (None, None, None, window) if framing.inverse else (None, None, window))


class Arrays:
    """The little that is done around the transform. PyTorch has its own, which autograd can follow."""

    def __init__(self, x: Array) -> None:
        self.kind, self.x = classify(x)

    def dtype_of(self, array: Array) -> str:
        return self.kind.layout(self.kind.describe(array)).dtype

    def window(self, window: Array) -> Array:
        return companion(self.kind, window, "window")

    def box(self, length: int) -> Array:
        return self.kind.ones(length, self.x)

    def pad(self, array: Array, before: int, after: int) -> Array:
        shape = (*array.shape[:-1], before + array.shape[-1] + after)
        padded = self.kind.fit(Fit(shape, self.dtype_of(array)), array)
        return self.kind.roll(padded, (before,), (-1,)) if before else padded

    def swap(self, array: Array) -> Array:
        return self.kind.swap_last(array)

    def as_real(self, array: Array) -> Array:
        return self.kind.split_parts(array)

    def run(self, x: Array, window: Array, framing: Framing) -> Array:
        return run(self.kind, x, window, framing)
