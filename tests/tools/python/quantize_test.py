"""hadamard_quantize, byte for byte against torchao and PyTorch's casts, on inputs whose rotation is exact."""

import numpy as np
import pytest
from scipy.linalg import hadamard as sylvester

import cbgen

from .hadamard_test import paley, rotated, signs_of
from .support import TORCH_DEVICE, get, need, noise, put

torch = need("torch")


def mx(y, dtype, rounding="floor"):
    formats = need("torchao.prototype.mx_formats.mx_tensor")
    return formats.to_mx(y, dtype, 32, formats.ScaleCalculationMode[rounding.upper()])[::-1]


def nvfp4(y, tensor_scale=None):
    return need("torchao.prototype.mx_formats.nvfp4_tensor").nvfp4_quantize(y, 16, tensor_scale)[::-1]


def by_groups(y, group, top, power_of_two=False):
    groups = y.unflatten(-1, (-1, group))
    scales = groups.abs().amax(-1, keepdim=True).clamp(min=1e-10) / top
    scales = scales.double().log2().ceil().exp2().float() if power_of_two else scales
    codes = (groups / scales).clamp(-top, top).flatten(-2)
    return codes.to(torch.float8_e4m3fn) if top == 448 else codes.round().nan_to_num(0).char(), scales[..., 0]


def int4(y, clip):
    scales = (y.abs().amax(-1, keepdim=True) / 7).half() * clip
    codes = (y / scales.float()).round().clamp(-8, 7).nan_to_num(0).char().view(torch.uint8) & 15
    return codes[..., ::2] | codes[..., 1::2] << 4, scales


def integers(rows, width):
    """Small ones, so that many values are ties, and with a different exponent in each row."""
    x = (noise((rows, width), "int64") % 9 - 4) * 2.0 ** (noise((rows, 1), "int64", 1) % 13 - 6)
    x[-1] = 0
    return x


def tensor(x, dtype=torch.bfloat16):
    return torch.from_numpy(np.asarray(x, float)).to(TORCH_DEVICE, dtype)


def blocks(x, block):
    return torch.from_numpy((x.reshape(-1, block) @ sylvester(block)).reshape(x.shape)).float()


def assert_same_bytes(results, expected):
    for got, wanted in zip(results, expected, strict=True):
        assert got.shape == wanted.shape
        got, wanted = (canonical(t.cpu()) for t in (got, wanted))
        assert torch.equal(got, wanted), (got != wanted).nonzero()[:5]


def canonical(t):
    """A NaN has any sign."""
    if t.dtype == torch.float8_e4m3fn:
        return torch.where(t.float().isnan(), 0x7F, t.view(torch.uint8))
    return (t.nan_to_num(-1, np.inf) if t.element_size() > 1 else t).view(torch.uint8)


CASES = {
    "mxfp4": ("mxfp4", {}, lambda y: mx(y, torch.float4_e2m1fn_x2)),
    "mxfp4 even": ("mxfp4", {"rounding": "even"}, lambda y: mx(y, torch.float4_e2m1fn_x2, "even")),
    "mxfp4 rceil": ("mxfp4", {"rounding": "rceil"}, lambda y: mx(y, torch.float4_e2m1fn_x2, "rceil")),
    "mxfp8": ("mxfp8", {}, lambda y: mx(y, torch.float8_e4m3fn)),
    "mxfp8 ceil": ("mxfp8", {"rounding": "ceil"}, lambda y: mx(y, torch.float8_e4m3fn, "ceil")),
    "nvfp4": ("nvfp4", {}, nvfp4),
    "fp8": ("fp8", {"group": 128}, lambda y: by_groups(y, 128, 448)),
    "fp8 rceil": ("fp8", {"rounding": "rceil"}, lambda y: by_groups(y, y.shape[-1], 448, True)),
    "int8": ("int8", {}, lambda y: by_groups(y, y.shape[-1], 127)),
    "int4": ("int4", {"clip": 0.9}, lambda y: int4(y, 0.9)),
}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_number(case):
    """A block of one leaves the values as they are, and the arithmetic to the quantiser."""
    name, options, oracle = CASES[case]
    x = noise((40, 384), "float32") * 2.0 ** np.linspace(-140, 120, 40)[:, None]
    x[:8] = integers(8, 384) / 4
    x[8:12] = noise((4, 384), "float32", 2) * 2.0 ** np.array([[-135], [-126], [-120], [0]])
    x[20, 5], x[21, 40], x[22, 200], x[23, 1] = np.nan, np.inf, -np.inf, 3.4e38
    x = tensor(x, torch.float32)
    results, expected = cbgen.hadamard_quantize(x, name, block=1, **options), oracle(x.cpu() + 0)
    for codes, _ in (results, expected) if "fp4" in name else ():
        codes.view(torch.uint8)[20, :16] = (
            0  # E2M1 has no NaN, and what torchao leaves depends on the machine
        )
    assert_same_bytes(results, expected)


@pytest.mark.parametrize(
    ("case", "block", "width"),
    [("mxfp4", 32, 352), ("mxfp4", 16, 96), ("nvfp4", 128, 384), ("fp8", 64, 640), ("int8", 128, 1408)],
)
def test_blocks_with_signs(case, block, width):
    name, options, oracle = CASES[case]
    x, signs = integers(5, width), signs_of(width)
    results = cbgen.hadamard_quantize(tensor(x), name, 0.25, block=block, signs=tensor(signs), **options)
    assert_same_bytes(results, oracle(blocks(x * signs, block) / 4))


@pytest.mark.parametrize(("case", "order", "columns"), [("mxfp8", 44, 8), ("int4", 84, 32), ("int8", 44, 64)])
def test_whole_rows_with_a_base_matrix(case, order, columns):
    name, options, oracle = CASES[case]
    x = integers(3, order * columns)
    y = torch.from_numpy(rotated(x, paley(order - 1))).float()
    assert_same_bytes(cbgen.hadamard_quantize(tensor(x), name, **options), oracle(y))


def test_tiled_scales_a_tensor_scale_and_rounding_through_bf16():
    x, tensor_scale = integers(131, 80) * 17, torch.tensor(0.37)
    codes, scales = nvfp4(blocks(x, 16).bfloat16(), tensor_scale)
    tiled = need("torchao.prototype.mx_formats.utils").to_blocked(scales)
    results = cbgen.hadamard_quantize(
        tensor(x),
        "nvfp4",
        block=16,
        tiled=True,
        tensor_scale=tensor_scale.to(TORCH_DEVICE),
        through="bfloat16",
    )
    assert_same_bytes(results, (codes, tiled))
    assert [t.dtype for t in results] == [torch.float4_e2m1fn_x2, torch.float8_e4m3fn]


def test_other_arrays_get_bytes(kind):
    x = np.zeros((2, 3, 64), "float32")
    x[..., 0] = 3
    x = put(kind, x, lambda a: a[:, 1:, :32])
    for results in (cbgen.hadamard_quantize(x, "mxfp4"), cbgen.Plan("wht n=32 quantize=mxfp4")(x)):
        codes, scales = (get(t.view(torch.uint8) if kind == "torch" else t) for t in results)
        assert np.array_equal(codes, np.full((2, 2, 16), 0x77))  # 3 is 6 times 2^-1
        assert np.array_equal(scales, np.full((2, 2, 1), 126))


def test_a_plan_gives_codes_and_scales():
    x, tensor_scale = integers(131, 80) * 17, torch.tensor(0.37)
    codes, scales = nvfp4(blocks(x, 16).bfloat16(), tensor_scale)
    expected = codes, need("torchao.prototype.mx_formats.utils").to_blocked(scales)
    plan = cbgen.Plan("wht n=80 type=bf16 block=16 quantize=NVFP4,through:bf16,tiled,tensor-scale")
    x, tensor_scale = tensor(x), tensor_scale.to(TORCH_DEVICE)
    codes, scales = plan(x, operands=[None, tensor_scale])
    assert_same_bytes((codes, scales), expected)

    for result in (codes, scales):
        result.view(torch.uint8).zero_()
    assert plan(x, codes, operands=[scales, tensor_scale])[1] is scales
    assert_same_bytes((codes, scales), expected)
    with pytest.raises(ValueError, match=r"operand1 must be contiguous, with the shape \(2048,\)"):
        plan(x, operands=[scales[:-1], tensor_scale])
    with pytest.raises(TypeError, match="out must be float4_e2m1fn_x2"):
        plan(x, x, operands=[None, tensor_scale])
    with pytest.raises(ValueError, match="operand"):
        plan(x)


def test_it_compiles_with_any_batch():
    def quantize(x):
        return cbgen.hadamard_quantize(x, "mxfp4", 0.25, block=32, signs=signs)

    signs, compiled = tensor(signs_of(352)), torch.compile(quantize, backend="aot_eager", fullgraph=True)
    for rows in (5, 3, 0):
        x = tensor(integers(5, 352)[:rows]).requires_grad_()
        assert_same_bytes(compiled(x), quantize(x))
        assert not compiled(x)[0].requires_grad


@pytest.mark.parametrize(
    ("message", "name", "options"),
    [
        ("format is one of", "fp6", {}),
        ("do not divide", "fp8", {"group": 128}),
        ("has 32 elements", "mxfp4", {"group": 64}),
        ("no meaning for int8", "int8", {"tiled": True}),
        ("clip is above 0", "int4", {"clip": 0}),
        ("one number", "nvfp4", {"tensor_scale": np.ones(2, "float32")}),
    ],
)
def test_refusals(message, name, options):
    with pytest.raises(ValueError, match=message):
        cbgen.hadamard_quantize(np.ones(64, "float32"), name, **options)
