"""The work of a transform along one axis that keeps its kind of number, with or without a modulus."""

from operator import index
from typing import NamedTuple

import numpy as np

from cbgen._dispatch import Work
from cbgen._fourier import is_integer
from cbgen._lib import core
from cbgen._steps import TYPES, Array, Fit, Shape, Transform, checked_axis

WORDS_OF_U256 = 4


def word(key: str, value: object) -> str:
    """An argument as a word of problem text, or nothing for None."""
    if value is None:
        return ""
    if isinstance(value, str):
        if not value.replace("-", "").isalnum() or value[0].isdigit():
            raise ValueError(f"{key} cannot be the text {value!r}")
        return f" {key}={value}"
    several = isinstance(value, (list, tuple, np.ndarray))
    return f" {key}=" + ",".join([f"{index(item)}" for item in (value if several else [value])])  # type: ignore


def element_axes(modulus: str) -> int:
    """For a modulus as `word` gives it: one if an element is a last axis of four words, else zero."""
    value = modulus.removeprefix(" modulus=")
    return int(int(value) > 2**64 if value.isdecimal() else value.lower() in ("bn254", "bls12-381"))


class Ring(NamedTuple):
    """How data that keeps its kind is transformed."""

    stored: str  # the dtype that the kernel reads
    result: str
    types: str  # as words of problem text
    width: int = 1  # the words of an element
    limbs: int = 0


def modulus_of(words: str) -> str:
    return next((f" {item}" for item in words.split() if item.startswith("modulus=")), "")


def moduli(modulus: str) -> dict[str, int]:
    """The library's description, which a convolution extends to any number up to 2^64."""
    value = modulus.removeprefix(" modulus=")
    if value.isdecimal() and 2 <= int(value) <= 2**64:
        return {"modulus": int(value), "modulus_bits": (int(value) - 1).bit_length(), "limbs": 1}
    return core.describe(f"zeta n=1{modulus}")


def ring(dtype: str, words: str, least_bytes: int = 0) -> Ring:
    """With a modulus, the words are wide enough for it, and the result is signed only if it can be."""
    modulus = modulus_of(words)
    if not modulus:
        if dtype not in TYPES or "complex" in dtype:
            raise TypeError(f"this transform takes real numbers, or integers of 32 or 64 bits, not {dtype}")
        return Ring(dtype, dtype, f" type={TYPES[dtype][0]}")
    if not is_integer(dtype):
        raise TypeError(f"with a modulus this transform takes integers, not {dtype}")
    problem, size = moduli(modulus), np.dtype(dtype).itemsize
    if problem["modulus_bits"] > 64:
        if size != 8:
            raise ValueError(f"a modulus above 2^64 needs a last axis of four 64-bit words, not {dtype}")
        return Ring(dtype, dtype, " type=u256", WORDS_OF_U256, 1)
    bits = 32 if max(problem["modulus_bits"], 8 * size, 8 * least_bytes) <= 32 else 64
    signed = dtype.startswith("int")
    stored = f"int{bits}" if signed else f"uint{bits}"
    result = stored if problem["modulus_bits"] < bits else f"uint{bits}"
    return Ring(stored, result, f" itype={stored[0]}{bits} otype=u{bits}", 1, problem["limbs"])


def check_width(shape: Shape, width: int) -> None:
    if width > 1 and shape[-1:] != (width,):
        raise ValueError(
            f"a modulus above 2^64 needs a last axis of four 64-bit words, not the shape {shape}"
        )


def as_words(x: Array, modulus: str) -> Array:
    """Python's integers may be too large for any dtype, so those are reduced here."""
    if not modulus or not (isinstance(x, (list, tuple)) or (isinstance(x, np.ndarray) and x.dtype == object)):
        return x
    plain, problem = np.asarray(x), moduli(modulus)
    if plain.dtype.kind not in "fO" or problem["limbs"] > 1 or problem["modulus_bits"] > 64:
        return plain
    return np.vectorize(lambda item: index(item) % problem["modulus"], [np.uint64])(np.asarray(x, object))


def check_limbs(batch: Shape, limbs: int) -> None:
    if limbs > 1 and batch[-1:] != (limbs,):
        raise ValueError(
            f"{limbs} moduli need as many entries on the last axis of the batch, which is {batch}"
        )


def extended(shape: Shape, words: str, axis: int) -> Shape:
    """The shape of a result: only `blowup` changes it."""
    blowup = next((int(item[7:]) for item in words.split() if item.startswith("blowup=")), 1)
    axis = checked_axis(axis, len(shape) - element_axes(modulus_of(words)))
    return (*shape[:axis], shape[axis] * blowup, *shape[axis + 1 :])


def along(shape: Shape, dtype: str, words: str, axis: int) -> Work:
    found = ring(dtype, words)
    check_width(shape, found.width)
    elements = shape[:-1] if found.width > 1 else shape
    axis = checked_axis(axis, len(elements))
    check_limbs(elements[:axis] + elements[axis + 1 :], found.limbs)
    work: Work = [] if found.stored == dtype else [Fit(shape, found.stored)]
    shape = extended(shape, words, axis)
    return [
        *work,
        Transform(f"{words} n={elements[axis]}{found.types}", (axis,), shape, found.result, found.width),
    ]
