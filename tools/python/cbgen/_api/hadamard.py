"""The Walsh-Hadamard transform, alone or followed by a quantisation."""

from operator import index
from typing import Literal

import numpy as np

from cbgen import _quantize
from cbgen._api import apply
from cbgen._dispatch import classify, is_tensor
from cbgen._hadamard import NO_MATRIX, array_word, hadamard, run_signed
from cbgen._steps import Array
from cbgen._transforms import word


def _words(base: Array, block: int | None) -> str:
    words = "" if block is None else f" block={index(block)}"
    if base is None or isinstance(base, (int, np.integer)):
        return words + word("base", base)
    if isinstance(base, str):
        if base != "quarot":
            raise ValueError(NO_MATRIX)
        return words + " base=quarot"
    if not is_tensor(base):
        return words + array_word(base)
    import cbgen.torch as tensors

    return words + tensors._base_word(base)


def _check_tensors(**others: Array) -> None:
    for name, array in others.items():
        if array is not None and not is_tensor(array):
            raise TypeError(f"the input is a tensor, but {name} is a {type(array).__name__}")


def hadamard_transform(
    x: Array,
    scale: float = 1.0,
    *,
    axis: int = -1,
    base: Array = None,
    transpose: bool = False,
    block: int | None = None,
    signs: Array = None,
    out: Array = None,
) -> Array:
    """Multiply each row by `signs`, by the Hadamard matrix, in Sylvester's order, and by `scale`.

    A width of K * 2^k takes the Kronecker product of a matrix of order K and that of order 2^k; nothing is
    padded. `base` is K, by default the smallest that fits, or "quarot", or the matrix. With `block`, each run
    of so many elements is transformed on its own. `signs` has a 1 or -1 for each element of a row. With
    `transpose` the signs come last, and the result is the width, or the block, times the inverse transform.
    """
    if is_tensor(scale) and is_tensor(x):
        import cbgen.torch as tensors

        if not tensors._is_constant(scale):
            y = hadamard_transform(x, axis=axis, base=base, transpose=transpose, block=block, signs=signs)
            y = (y * scale).to(x.dtype)
            return y if out is None else tensors._assign(out, y)
    arguments = (float(scale), index(axis), _words(base, block), bool(transpose))
    if signs is None:
        return apply(x, (hadamard, *arguments), out)
    if not is_tensor(x):
        kind, x = classify(x)
        return run_signed(kind, x, out, signs, *arguments)
    import cbgen.torch as tensors

    _check_tensors(signs=signs, out=out)
    return tensors._signed_hadamard(x, out, signs, *arguments)


def hadamard_quantize(
    x: Array,
    format: Literal["mxfp4", "mxfp8", "nvfp4", "fp8", "int8", "int4"],
    scale: float = 1.0,
    *,
    block: int | None = None,
    signs: Array = None,
    base: Array = None,
    group: int | None = None,
    tiled: bool = False,
    rounding: Literal["floor", "ceil", "rceil", "even"] | None = None,
    tensor_scale: Array = None,
    clip: float | None = None,
    through: Literal["bfloat16", "float16"] | None = None,
) -> tuple[Array, Array]:
    """The codes and the scales of `hadamard_transform` along the last axis, from one kernel.

    `group` is the elements that share a scale in fp8, int8 and int4, by default a row. `tiled` lays the
    scales of the other formats out as block-scaled GEMMs read them. `rounding` makes a scale a power of two,
    as torchao's modes do. `tensor_scale` is nvfp4's, and `clip` is int4's ratio. `through` first rounds the
    rotated values to that dtype. There is no gradient.
    """
    if format not in _quantize.FORMATS:
        raise ValueError(f"format is one of {', '.join(_quantize.FORMATS)}, not {format!r}")
    if rounding not in (None, "floor", "ceil", "rceil", "even"):
        raise ValueError(f"rounding is floor, ceil, rceil or even, not {rounding!r}")
    if through not in (None, "bfloat16", "float16"):
        raise ValueError(f'through is "bfloat16" or "float16", not {through!r}')
    words = f"wht{_words(base, block)} quantize={format}"
    words += "" if group is None else f",group:{index(group)}"
    words += "" if rounding is None else f",rounding:{rounding}"
    words += "" if clip is None else f",clip:{float(clip)}"
    words += "" if through is None else ",through:bf16" if through == "bfloat16" else ",through:f16"
    words += ",tiled" if tiled else ""
    words += "" if tensor_scale is None else ",tensor-scale"
    if not is_tensor(x):
        return _quantize.run(*classify(x), signs, tensor_scale, words, float(scale))
    import cbgen.torch as tensors

    _check_tensors(signs=signs, tensor_scale=tensor_scale)
    codes, scales = tensors._hadamard_quantize(x, signs, tensor_scale, words, float(scale))
    return codes, scales
