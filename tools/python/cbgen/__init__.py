"""Butterfly transforms on CUDA GPUs, for NumPy, PyTorch, CuPy and other arrays.

`cbgen.fft` stands in for `numpy.fft`. A result is the same kind of array as its input, on the same device.
"""

from cbgen import fft
from cbgen._api.convolve import convolve
from cbgen._api.hadamard import hadamard_quantize, hadamard_transform
from cbgen._api.integers import intt, mobius, ntt, zeta
from cbgen._api.modes import fourier, ifourier
from cbgen._api.proofs import circle_fft, circle_ifft, lde
from cbgen._api.stft import istft, stft
from cbgen._devices import wait
from cbgen._lib import core as _core
from cbgen._plan import Plan
from cbgen._steps import clear_cache, set_cache_size

__all__ = [
    "Plan",
    "circle_fft",
    "circle_ifft",
    "clear_cache",
    "convolve",
    "fft",
    "fourier",
    "hadamard_quantize",
    "hadamard_transform",
    "ifourier",
    "intt",
    "istft",
    "lde",
    "mobius",
    "ntt",
    "set_cache_size",
    "stft",
    "wait",
    "zeta",
]
__version__ = _core.version
