"""The number-theoretic, zeta and Mobius transforms."""

from collections.abc import Sequence
from operator import index
from typing import Literal, TypeAlias

from cbgen._api import apply
from cbgen._dispatch import is_tensor
from cbgen._steps import Array
from cbgen._transforms import along, as_words, modulus_of, word

Modulus: TypeAlias = int | str | Sequence[int]
Order: TypeAlias = Literal["natural", "bitrev"]


def apply_along(x: Array, words: str, axis: int) -> Array:
    return apply(x if is_tensor(x) else as_words(x, modulus_of(words)), (along, words, index(axis)))


def _ntt_words(modulus: Modulus, root: Array, top_root: Array, shift: Array, negacyclic: bool) -> str:
    words = (
        "ntt"
        + word("modulus", modulus)
        + word("root", root)
        + word("top_root", top_root)
        + word("shift", shift)
    )
    return words + " wrap=negacyclic" if negacyclic else words


def ntt(
    x: Array,
    modulus: Modulus,
    *,
    axis: int = -1,
    root: int | Sequence[int] | None = None,
    top_root: int | Sequence[int] | None = None,
    shift: int | Sequence[int] | None = None,
    negacyclic: bool = False,
    order: Order = "natural",
) -> Array:
    """The number-theoretic transform, with the spectrum in the given `order`.

    Any integer stands for its residue, and the result lies in [0, modulus).
    `modulus` is a prime, a field's name such as "goldilocks", or a prime for each entry of the batch's last
    axis. Above 2^64, an element is a last axis of four 64-bit words, which `axis` does not count.
    """
    return apply_along(x, _ntt_words(modulus, root, top_root, shift, negacyclic) + word("out", order), axis)


def intt(
    x: Array,
    modulus: Modulus,
    *,
    axis: int = -1,
    root: int | Sequence[int] | None = None,
    top_root: int | Sequence[int] | None = None,
    shift: int | Sequence[int] | None = None,
    negacyclic: bool = False,
    order: Order = "natural",
) -> Array:
    """The inverse of `ntt` with the same arguments."""
    words = _ntt_words(modulus, root, top_root, shift, negacyclic) + word("in", order)
    return apply_along(x, words + " dir=inverse", axis)


def _sets_words(superset: bool, modulus: Modulus | None) -> str:
    return (" sets=superset" if superset else " sets=subset") + word("modulus", modulus)


def zeta(x: Array, *, axis: int = -1, superset: bool = False, modulus: Modulus | None = None) -> Array:
    """For each index, taken as a set of bits, the sum over its subsets or supersets."""
    return apply_along(x, "zeta" + _sets_words(superset, modulus), axis)


def mobius(x: Array, *, axis: int = -1, superset: bool = False, modulus: Modulus | None = None) -> Array:
    """The inverse of `zeta` with the same arguments."""
    return apply_along(x, "mobius" + _sets_words(superset, modulus), axis)
