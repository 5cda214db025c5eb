"""The transforms of provers: the low-degree extension, and the circle FFT."""

from collections.abc import Sequence
from operator import index

from cbgen._api.integers import Modulus, Order, apply_along
from cbgen._steps import Array
from cbgen._transforms import word

CIRCLE = f"circle modulus={2**31 - 1}"


def lde(
    x: Array,
    modulus: Modulus,
    blowup: int,
    *,
    axis: int = -1,
    shift: int | Sequence[int] = 1,
    root: int | Sequence[int] | None = None,
    top_root: int | Sequence[int] | None = None,
    order: Order = "natural",
) -> Array:
    """The polynomial with the n values `x`, evaluated at `shift * w^k` for a root w of order `blowup * n`.

    `x` holds its values at the powers of `w^blowup`, in natural order, and `order` is that of the result.
    `root` is w. `top_root` is a root of higher order, which is squared until it has that of w.
    """
    if index(blowup) < 1:
        raise ValueError(f"blowup is at least 1, not {blowup}")
    words = word("modulus", modulus) + word("root", root) + word("top_root", top_root) + word("shift", shift)
    return apply_along(x, f"lde blowup={index(blowup)}{words}{word('out', order)}", axis)


def circle_fft(x: Array, *, axis: int = -1) -> Array:
    """Stwo's `evaluate`: from coefficients modulo 2^31 - 1 to values on the canonic coset, bit-reversed."""
    return apply_along(x, f"{CIRCLE} out=bitrev", axis)


def circle_ifft(x: Array, *, axis: int = -1) -> Array:
    """Stwo's `interpolate`, the inverse of `circle_fft`."""
    return apply_along(x, f"{CIRCLE} in=bitrev dir=inverse", axis)
