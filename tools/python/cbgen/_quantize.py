"""The arrays and the launch of a rotation with quantize=."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from cbgen._arrays import Kind
from cbgen._dispatch import Steps, check_device, companion, execute
from cbgen._lib import core
from cbgen._steps import (
    TYPES,
    Array,
    Cache,
    Fit,
    Launch,
    Shape,
    Transform,
    allocation,
    checked_axis,
    make_steps,
)

TILE_ROWS, TILE_GROUPS = 128, 4
SCALES, TENSOR_SCALE = 4, 5  # their places among the extras of a launch


class Format(NamedTuple):
    per_byte: int
    group: int  # zero for a row
    codes: str  # PyTorch's dtypes. Where other arrays lack them, those get the bytes.
    scales: str


FORMATS = {
    "mxfp4": Format(2, 32, "float4_e2m1fn_x2", "float8_e8m0fnu"),
    "mxfp8": Format(1, 32, "float8_e4m3fn", "float8_e8m0fnu"),
    "nvfp4": Format(2, 16, "float4_e2m1fn_x2", "float8_e4m3fn"),
    "fp8": Format(1, 0, "float8_e4m3fn", "float32"),
    "int8": Format(1, 0, "int8", "float32"),
    "int4": Format(2, 0, "uint8", "float16"),
}


def results(shape: Sequence[int], words: str, for_tensors: bool) -> list[tuple[Shape, str]]:
    """The shapes and dtypes of the codes and the scales. The lengths may be symbolic."""
    name, *options = words.rpartition(" quantize=")[2].split(",")
    found, (*rows, n) = FORMATS[name], shape
    group = next((int(item[6:]) for item in options if item.startswith("group:")), found.group)
    groups = n // group if group > 0 else 1
    tiles = (prod(rows) + TILE_ROWS - 1) // TILE_ROWS * ((groups + TILE_GROUPS - 1) // TILE_GROUPS)
    scales = (tiles * TILE_ROWS * TILE_GROUPS,) if "tiled" in options else (*rows, groups)
    dtypes = [dtype if for_tensors or "_" not in dtype else "uint8" for dtype in (found.codes, found.scales)]
    return [((*rows, n // found.per_byte), dtypes[0]), (scales, dtypes[1])]


def _signs_steps(kind: Kind, described: Hashable, given: Hashable, axis: int) -> Steps:
    x, signs = kind.layout(described), kind.layout(given)
    check_device(x, signs, "signs")
    length = x.shape[checked_axis(axis, len(x.shape))]
    if signs.shape != (length,):
        raise ValueError(f"signs needs the shape {(length,)}, but has {signs.shape}")
    if "complex" in signs.dtype or signs.dtype == "bool":
        raise TypeError(f"signs holds 1 and -1, so it cannot be {signs.dtype}")
    return [] if signs.dtype == x.dtype and signs.is_dense() else [Fit(signs.shape, x.dtype)]


def fitted_signs(kind: Kind, x: Array, signs: Array, axis: int) -> Array:
    """As the kernel reads them: dense, and in the input's dtype."""
    signs = companion(kind, signs, "signs")
    return execute(kind, Cache.find(_signs_steps, kind, kind.describe(x), kind.describe(signs), axis), signs)


def check_tensor_scale(kind: Kind, described: Hashable, given: Hashable) -> None:
    scale = kind.layout(given)
    check_device(kind.layout(described), scale, "tensor_scale")
    if scale.dtype != "float32":
        raise TypeError(f"tensor_scale must be float32, not {scale.dtype}")
    if prod(scale.shape) != 1 or scale.strides is None:
        raise ValueError(f"tensor_scale is one number in memory, but has shape {scale.shape}")


def _prepare(
    kind: Kind, described: Hashable, words: str, scale: float, signed: bool
) -> tuple[Steps, Launch, Launch]:
    """The steps that make the input readable, the one that allocates the scales, and the kernel's."""
    x = kind.layout(described)
    axis = checked_axis(-1, len(x.shape))
    if x.dtype not in ("float16", "bfloat16", "float32"):
        raise TypeError(f"hadamard_quantize takes float16, bfloat16 or float32, not {x.dtype}")
    text = f"{words} n={x.shape[axis]} type={TYPES[x.dtype][0]} scale={scale!r}" + " signs=yes" * signed
    core.describe(text)
    codes, scales = results(x.shape, words, kind.holds_tensors)
    *steps, last = make_steps(x, [Transform(text, (axis,), x.shape, x.dtype)], kind.native)[0]
    assert isinstance(last, Launch)
    kernel = replace(last, shape=codes[0], dtype=kind.native(codes[1]), alike=False, writes=(SCALES,))
    return steps, allocation(*scales, kind.native, x.device), kernel


def run(
    kind: Kind, x: Array, signs: Array, tensor_scale: Array, words: str, scale: float
) -> tuple[Array, Array]:
    described = kind.describe(x)
    steps, new_scales, kernel = Cache.find(_prepare, kind, described, words, scale, signs is not None)
    if signs is not None:
        signs = fitted_signs(kind, x, signs, -1)
    if tensor_scale is not None:
        tensor_scale = companion(kind, tensor_scale, "tensor_scale")
        Cache.find(check_tensor_scale, kind, described, kind.describe(tensor_scale))
    x = execute(kind, steps, x)
    scales = kind.launch(new_scales, x)
    return kind.launch(kernel, x, None, (None, signs, None, None, scales, tensor_scale)), scales
