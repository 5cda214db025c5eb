"""The short-time Fourier transform and its inverse, by PyTorch's rules."""

from operator import index
from typing import Literal, TypeAlias

from cbgen._dispatch import is_tensor
from cbgen._fourier import REAL_PART
from cbgen._steps import Array, integer
from cbgen._stft import EDGES, Arrays, Framing

PadMode: TypeAlias = Literal["reflect", "constant", "replicate", "circular"]

OUTPUTS = {None: "value", 1: "magnitude", 2: "power"}


def _arrays_for(x: Array) -> Arrays:
    if not is_tensor(x):
        return Arrays(x)
    from cbgen.torch._stft import Tensors

    return Tensors(x)


def _settle(
    arrays: Arrays, n: int, hop: int | None, length: int | None, window: Array
) -> tuple[int, int, Array]:
    """The hop, the window's own length, and the window of a whole frame, or None if that is all ones."""
    hop, length = n // 4 if hop is None else index(hop), n if length is None else index(length)
    if not 0 < length <= n or hop < 1:
        raise ValueError(
            f"0 < win_length <= n_fft and 0 < hop_length must hold, but they are {length}, {n} and {hop}"
        )
    window = arrays.window(window) if window is not None else arrays.box(length) if length < n else None
    if window is not None and tuple(window.shape) != (length,):
        raise ValueError(f"window must have the shape ({length},), not {tuple(window.shape)}")
    return hop, length, arrays.pad(window, (n - length) // 2, (n - length + 1) // 2) if length < n else window


def stft(
    input: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Array = None,
    center: bool = True,
    pad_mode: PadMode = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
    *,
    power: Literal[1, 2] | None = None,
) -> Array:
    """`torch.stft`, with any batch axes. The result is (..., bins, frames), with a frame's bins together.

    With `power` it is the magnitude, or its square, and is real.
    """
    arrays, n = _arrays_for(input), index(n_fft)
    x = arrays.x
    hop, length, window = _settle(arrays, n, hop_length, win_length, window)
    is_complex = any([arrays.dtype_of(array) in REAL_PART for array in (x, window) if array is not None])
    if pad_mode not in EDGES or power not in OUTPUTS:
        raise ValueError(
            f"pad_mode is one of {', '.join(EDGES)}, and power None, 1 or 2; not {pad_mode!r} and {power!r}"
        )
    if (onesided and is_complex) or (center and align_to_window is not None) or not x.shape:
        raise ValueError(
            "the input needs an axis, onesided needs real data, and align_to_window needs center=False"
        )
    start = n // 2 if center else (n - length) // 2 if align_to_window else 0
    slack = x.shape[-1] - length if align_to_window else x.shape[-1] + 2 * start - n
    if slack < 0 or x.shape[-1] < 1:
        raise ValueError(f"a frame of {n} is longer than the signal of {x.shape[-1]}")
    extras = f" edge={EDGES[pad_mode]}" if center and pad_mode != "constant" else ""
    extras += f" output={OUTPUTS[power]}" if power else ""
    real = not is_complex and (onesided is None or bool(onesided))
    framing = Framing(
        False, real, n, hop, start, slack // hop + 1, "ortho" if normalized else "backward", False, extras
    )
    y = arrays.swap(arrays.run(x, window, framing))
    return arrays.as_real(y) if return_complex is False and not power else y


def istft(
    input: Array,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Array = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Array:
    """`torch.istft`, with any batch axes. The same input always gives the same bits."""
    arrays, n = _arrays_for(input), index(n_fft)
    x = arrays.x
    hop, own_length, window = _settle(arrays, n, hop_length, win_length, window)
    if len(x.shape) < 2 or x.shape[-1] < 1 or arrays.dtype_of(x) not in REAL_PART:
        raise ValueError(
            f"the input must be complex, with the shape (..., bins, frames), not {tuple(x.shape)}"
        )
    onesided = x.shape[-2] != n if onesided is None else onesided
    if x.shape[-2] != (n // 2 + 1 if onesided else n):
        raise ValueError(
            f"n_fft={n} makes {n // 2 + 1 if onesided else n} bins, but the input has {x.shape[-2]}"
        )
    if (
        hop > own_length
        or (onesided and return_complex)
        or (window is not None and arrays.dtype_of(window) in REAL_PART)
    ):
        raise ValueError(
            "hop_length is at most win_length, the window is real, and a complex result needs both sides"
        )
    start = n // 2 if center else 0
    covered = n + hop * (x.shape[-1] - 1) - start
    wanted = covered - start if length is None else integer(length)
    if wanted < 1:
        raise ValueError(f"the result would have {wanted} samples")
    framing = Framing(
        True,
        not return_complex,
        n,
        hop,
        start,
        min(wanted, covered),
        "ortho" if normalized else "backward",
        False,
        " envelope=yes",
    )
    y = arrays.run(arrays.swap(x), window, framing)
    return arrays.pad(y, 0, wanted - covered) if wanted > covered else y
