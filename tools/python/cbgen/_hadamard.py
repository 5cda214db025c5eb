"""The work of a Walsh-Hadamard transform, and its base matrix as problem text."""

import weakref
from functools import lru_cache
from math import isqrt

import numpy as np

from cbgen import _quantize
from cbgen._arrays import Kind
from cbgen._dispatch import Work, run
from cbgen._steps import Array, Shape
from cbgen._transforms import along

NO_MATRIX = 'base is an order, "quarot", or a square matrix of 1 and -1'
# For the id of each live tensor that has been a base: its state then, and its word.
_tensor_words: dict[int, tuple[object, str]] = {}


@lru_cache(8)
def _matrix_word(entries: bytes, dtype: str) -> str:
    matrix = np.frombuffer(entries, dtype)
    if not (abs(matrix) == 1).all():
        raise ValueError(NO_MATRIX)
    return " base=" + str(np.where(matrix > 0, ord("+"), ord("-")).astype(np.uint8).tobytes(), "ascii")


def array_word(base: Array) -> str:
    try:
        matrix = np.asarray(
            base.tolist() if not isinstance(base, np.ndarray) and hasattr(base, "tolist") else base
        )
    except ValueError:  # the rows differ in length
        raise ValueError(NO_MATRIX) from None
    if matrix.shape != (isqrt(matrix.size),) * 2 or matrix.dtype.kind not in "iuf":
        raise ValueError(NO_MATRIX)
    return _matrix_word(matrix.tobytes(), matrix.dtype.str)


def tensor_word(base: Array) -> str:
    """Reading a tensor waits for its GPU, so the word is kept for as long as the tensor is unchanged."""
    if base.requires_grad:
        raise ValueError("base has no gradient: detach it")
    state = (base.data_ptr(), base.shape, base.stride(), None if base.is_inference() else base._version)
    known = _tensor_words.get(id(base))
    if known and known[0] == state and not (base.is_inference() and base.is_cpu):
        return known[1]
    found = array_word(base.cpu().float().numpy())
    if not known:
        weakref.finalize(base, _tensor_words.pop, id(base))
    _tensor_words[id(base)] = state, found
    return found


def hadamard(shape: Shape, dtype: str, scale: float, axis: int, base: str, transpose: bool) -> Work:
    """`base` has the words for the matrix and the block."""
    words = f"wht{base} transpose={'yes' if transpose else 'no'}"
    return along(shape, dtype, words + (f" scale={scale!r}" if scale != 1 else ""), axis)


def _signed(shape: Shape, dtype: str, scale: float, axis: int, base: str, transpose: bool) -> Work:
    """An inverse transposes the matrix, and has its signs at the output."""
    return hadamard(
        shape, dtype, scale, axis, base + " signs=yes" + " dir=inverse norm=none" * transpose, False
    )


def run_signed(
    kind: Kind, x: Array, out: Array, signs: Array, scale: float, axis: int, *rest: object
) -> Array:
    signs = _quantize.fitted_signs(kind, x, signs, axis)
    return run(kind, x, (_signed, scale, axis, *rest), out, (None, signs))
