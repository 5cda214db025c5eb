"""The functions of `numpy.fft`, and the DCT and DST of `scipy.fft`, on the GPU.

Arguments, results and dtypes are those of NumPy 2 and SciPy. A result is the same kind of array as its input.
The module is also a backend for `scipy.fft.set_backend`.
"""

from collections.abc import Sequence
from operator import index
from typing import Literal, TypeAlias

import numpy as np

from cbgen import _cosine
from cbgen._api import apply
from cbgen._dispatch import Request, classify, is_tensor
from cbgen._fourier import fourier
from cbgen._scipy import __ua_domain__, __ua_function__  # noqa: F401
from cbgen._steps import Array, checked_axis, integer

__all__ = [
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Lengths: TypeAlias = Sequence[int | None] | None
Axes: TypeAlias = Sequence[int] | None


def _along(name: str, n: int | None, axis: int, norm: Norm) -> Request:
    if n is None:
        return fourier, name, None, (index(axis),), norm
    if n < 1:
        raise ValueError(f"a transform needs at least one point, not {n}")
    return fourier, name, (integer(n),), (index(axis),), norm


def _over(name: str, s: Lengths, axes: Axes, norm: Norm) -> Request:
    lengths = None if s is None else tuple([n if n is None else integer(n) for n in s])
    return fourier, name, lengths, None if axes is None else tuple([index(axis) for axis in axes]), norm


def fft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The discrete Fourier transform along an axis, cropped or padded with zeros to `n` points."""
    return apply(a, _along("fft", n, axis, norm), out)


def ifft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `fft`."""
    return apply(a, _along("ifft", n, axis, norm), out)


def rfft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The first `n // 2 + 1` bins of the transform of real data."""
    return apply(a, _along("rfft", n, axis, norm), out)


def irfft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `rfft`. `n` is the real length, by default `2 * (bins - 1)`."""
    return apply(a, _along("irfft", n, axis, norm), out)


def hfft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The real spectrum, of `n` bins, of a Hermitian signal of which `a` is the first half."""
    return apply(a, _along("hfft", n, axis, norm), out)


def ihfft(a: Array, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `hfft`."""
    return apply(a, _along("ihfft", n, axis, norm), out)


def fft2(a: Array, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Array = None) -> Array:
    """`fft` over several axes, by default the last two, with the lengths `s`."""
    return apply(a, _over("fft", s, axes, norm), out)


def fftn(a: Array, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array = None) -> Array:
    """`fft` over several axes, by default all, with the lengths `s`."""
    return apply(a, _over("fft", s, axes, norm), out)


def ifft2(a: Array, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `fft2`."""
    return apply(a, _over("ifft", s, axes, norm), out)


def ifftn(a: Array, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `fftn`."""
    return apply(a, _over("ifft", s, axes, norm), out)


def rfft2(a: Array, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Array = None) -> Array:
    """`rfft` along the last of `axes`, and `fft` over the others. By default they are the last two."""
    return apply(a, _over("rfft", s, axes, norm), out)


def rfftn(a: Array, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array = None) -> Array:
    """`rfft` along the last of `axes`, and `fft` over the others. By default they are all."""
    return apply(a, _over("rfft", s, axes, norm), out)


def irfft2(a: Array, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `rfft2`."""
    return apply(a, _over("irfft", s, axes, norm), out)


def irfftn(a: Array, s: Lengths = None, axes: Axes = None, norm: Norm = None, out: Array = None) -> Array:
    """The inverse of `rfftn`."""
    return apply(a, _over("irfft", s, axes, norm), out)


def _cosine_over(
    name: str, x: Array, kind: int, s: Array, axes: Array, norm: Norm, orthogonalize: bool | None
) -> Array:
    s, axes = ([value] if isinstance(value, int | np.integer) else value for value in (s, axes))
    _, _, s, axes, checked = _over(name, s, axes, norm)
    return apply(x, _cosine.request(name, kind, s, axes, checked, orthogonalize))


def _cosine_along(
    name: str, x: Array, kind: int, n: int | None, axis: int, norm: Norm, orthogonalize: bool | None
) -> Array:
    _, _, s, axes, checked = _along(name, n, axis, norm)
    return apply(x, _cosine.request(name, kind, s, axes, checked, orthogonalize))


# These have SciPy's signatures. cbgen never overwrites, and has no use for workers.
def dct(
    x: Array,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform of a `type` from 1 to 4 along an axis, cropped or padded to `n`."""
    return _cosine_along("dct", x, type, n, axis, norm, orthogonalize)


def dctn(
    x: Array,
    type: int = 2,
    s: Lengths = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`dct` over several axes, by default all, with the lengths `s`."""
    return _cosine_over("dct", x, type, s, axes, norm, orthogonalize)


def idct(
    x: Array,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct`."""
    return _cosine_along("idct", x, type, n, axis, norm, orthogonalize)


def idctn(
    x: Array,
    type: int = 2,
    s: Lengths = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`idct` over several axes, by default all, with the lengths `s`."""
    return _cosine_over("idct", x, type, s, axes, norm, orthogonalize)


def dst(
    x: Array,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete sine transform, with the arguments of `dct`."""
    return _cosine_along("dst", x, type, n, axis, norm, orthogonalize)


def dstn(
    x: Array,
    type: int = 2,
    s: Lengths = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`dst` over several axes, by default all, with the lengths `s`."""
    return _cosine_over("dst", x, type, s, axes, norm, orthogonalize)


def idst(
    x: Array,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dst`."""
    return _cosine_along("idst", x, type, n, axis, norm, orthogonalize)


def idstn(
    x: Array,
    type: int = 2,
    s: Lengths = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`idst` over several axes, by default all, with the lengths `s`."""
    return _cosine_over("idst", x, type, s, axes, norm, orthogonalize)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11, or for `real` data above 5."""
    target = index(target)
    if not 0 <= target < 2**62:
        raise ValueError(f"the length must be from 0 to 2^62, not {target}")
    odd = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for product in odd:  # which grows
            if product < target:
                odd.append(product * prime)
    return min(product << ((target - 1) // product).bit_length() for product in odd) if target else 0


def _shift(x: Array, axes: int | Sequence[int] | None, sign: int) -> Array:
    if is_tensor(x):
        import cbgen.torch as tensors

        return tensors._shift(x, [axes] if isinstance(axes, int | np.integer) else axes, sign)
    kind, x = classify(x)
    rank = len(x.shape)
    given = range(rank) if axes is None else [axes] if isinstance(axes, int | np.integer) else axes
    chosen = tuple([checked_axis(index(axis), rank) for axis in given])
    return kind.roll(x, tuple([sign * (x.shape[axis] // 2) for axis in chosen]), chosen)


def fftshift(x: Array, axes: int | Sequence[int] | None = None) -> Array:
    """Move the bin of zero frequency to the centre of each axis."""
    return _shift(x, axes, 1)


def ifftshift(x: Array, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)


def _check_cpu(device: str | None) -> None:
    if device not in (None, "cpu"):
        raise ValueError(f'frequencies come as a NumPy array, so device is "cpu" or None, not {device!r}')


def fftfreq(n: int, d: float = 1.0, device: Literal["cpu"] | None = None) -> Array:
    """The frequency of each bin of `fft`, for samples `d` apart, as a NumPy array."""
    _check_cpu(device)
    return np.fft.fftfreq(n, d)


def rfftfreq(n: int, d: float = 1.0, device: Literal["cpu"] | None = None) -> Array:
    """The frequency of each bin of `rfft`, for samples `d` apart, as a NumPy array."""
    _check_cpu(device)
    return np.fft.rfftfreq(n, d)
