"""torch.compile with cbgen's backend, on whole functions."""

import math
from unittest.mock import patch

import numpy as np
import pytest

import cbgen

from .backend_support import Interpreted, backend, check, torch, values
from .support import ON_GPU, TORCH_DEVICE, needs_gpu

fft = torch.fft


def operators(launched):
    return [text.split()[0] for text in launched]


def test_a_gated_convolution_in_bfloat16_and_its_gradients(monkeypatch):
    monkeypatch.setattr("cbgen.backend._rules.FEWEST_SUMS", 1)

    def run(u, gate, taps):
        product = fft.rfft(u.to(taps.dtype), 32) * fft.rfft(taps, 32)
        return fft.irfft(product)[..., :16].to(u.dtype) * gate

    arguments = [values((5, 2, 16), torch.bfloat16), values((5, 2, 16), torch.bfloat16, 1), values((2, 16))]
    launched = check(run, [x.requires_grad_() for x in arguments])
    assert sorted(operators(launched)) == ["pointwise"] + ["rfft"] * 6


def test_an_stft_a_mask_and_the_inverse_take_two_launches():
    def run(audio, mask, window):
        spectrum = torch.stft(audio, 16, 4, window=window, return_complex=True)
        return torch.istft(spectrum * mask, 16, 4, window=window)

    arguments = [values((2, 32)), values((2, 9, 9), torch.cfloat), values((16,)).abs() + 0.5]
    assert operators(check(run, arguments)) == ["conv", "pointwise"]


def test_a_filter_of_no_real_kernel_along_inner_axes():
    def run(x, weight):
        return (
            fft.irfft2(fft.rfft2(x, dim=(1, 2), norm="ortho") * torch.view_as_complex(weight), dim=(1, 2)) + x
        )

    arguments = [values((2, 4, 6, 3), torch.double), values((4, 4, 3, 2), torch.double)]
    assert operators(check(run, arguments)) == ["conv"]


def test_the_gradient_of_a_few_modes_drops_the_others_too():
    def run(x):
        spectrum = fft.rfft2(x)
        kept = torch.zeros_like(spectrum)
        kept[:, :2, :2] = spectrum[:, :2, :2] @ spectrum[:, -2:, :2]
        return fft.irfft2(kept)

    launched = check(run, [values((2, 8, 8)).requires_grad_()])
    assert all("len=" in text for text in launched if text != "pointwise") and "fft" not in operators(
        launched
    )


def test_a_small_product_for_each_mode_leaves_inductor_only_a_few_views(monkeypatch):
    def run(x, weight):
        return fft.irfft(torch.einsum("bix,iox->box", fft.rfft(x)[..., :5], weight), 16)

    def checked(module, *_, **__):
        left.extend(n.target.__name__.split(".")[0] for n in module.graph.nodes if n.op == "call_function")
        return Interpreted(module)

    left = []
    monkeypatch.setattr(backend, "compile_fx_inner", checked)
    arguments = [values((4, 3, 16)), values((3, 6, 5), torch.cfloat)]
    check(run, [x.requires_grad_() for x in arguments], inductor=True)
    assert (
        sorted(name for name in left if name not in ("getitem", "_conj"))
        == ["as_strided"] * 3 + ["region"] * 2
    )


@pytest.mark.parametrize(
    ("shape", "order", "dynamic"),
    [((129, 2, 3), (2, 1, 0), False), ((3, 2, 4), (0, 1, 2), False), ((4, 2, 3), (2, 1, 0), True)],
    ids=["long rows", "not interleaved", "dynamic"],
)
def test_other_products_stay_with_inductor(shape, order, dynamic):
    x = values(shape, torch.cfloat).permute(order)
    assert check(lambda x: torch.bmm(x, x.mT), [x], dynamic=dynamic) == []


def test_a_joined_chain_of_views_keeps_the_offset_and_the_conjugation():
    def run(x):
        return x.unsqueeze(0).permute(2, 3, 0, 1).flatten(0, 1).squeeze(1).cumsum(0)

    for x in (values((5, 4, 6), torch.cfloat), values((5, 4, 6), torch.cfloat).conj()):
        check(run, [x[2:]])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_quotients_and_roots_are_right_over_the_whole_range(dtype):
    def run(z):
        x, y = z.real, z.imag
        return torch.stack([x / y, x.sqrt(), z.abs()])

    limits = torch.finfo(dtype)
    ends = [
        0,
        limits.tiny * limits.eps,
        limits.tiny / 3,
        limits.tiny,
        1,
        3,
        limits.max / 3,
        torch.inf,
        torch.nan,
    ]
    exponents = torch.linspace(math.log2(limits.tiny), math.log2(limits.max) - 1, 101, dtype=dtype)
    sizes = torch.cat([torch.tensor(ends, dtype=dtype), exponents.exp2()])
    z = torch.view_as_complex(torch.cartesian_prod(*[torch.cat([sizes, -sizes])] * 2))
    torch.compiler.reset()
    with patch.object(backend, "compile_fx_inner", Interpreted):
        ours = torch.compile(run, backend=backend.compile_graph, fullgraph=True)(z.to(TORCH_DEVICE)).cpu()
    with np.errstate(all="ignore"):  # PyTorch's own roots are not correctly rounded
        x, y = z.real.numpy(), z.imag.numpy()
        expected = torch.from_numpy(np.stack([x / y, np.sqrt(x), np.hypot(x, y)]))
    least = limits.tiny * limits.eps
    torch.testing.assert_close(ours, expected, rtol=2 * limits.eps, atol=least, equal_nan=True)
    assert torch.equal(ours.signbit()[expected == 0], expected.signbit()[expected == 0])
    ordinary = (z.real.abs().log2().abs() < 90) & (expected[:2].abs().log2().abs() < 90)
    assert (ours == expected)[:2][ordinary].double().mean() > 0.99  # are correctly rounded


def test_the_hadamard_transform_and_its_gradient_fuse():
    def run(x, signs):
        return cbgen.hadamard_transform(x * 3, 0.25, axis=0, block=12, signs=signs).tanh()

    launched = check(run, [values((24, 3)).requires_grad_(), values((24,)).sign()])
    assert operators(launched) == ["wht", "wht"]


def test_complex_arithmetic_with_no_transform_is_one_launch():
    def run(z, w, x):
        y = torch.polar(z.abs().log1p(), w.angle()) / w + torch.exp(z) * w.sgn() - z.conj() ** -2
        return y * torch.where(x > 0, x.tanh(), x.sigmoid().clamp(0.2, 0.4))

    arguments = [values((3, 8), torch.cfloat), values((3, 8), torch.cfloat, 1).conj(), values((3, 8))]
    assert set(check(run, arguments)) == {"pointwise"}


def test_strides_aliases_and_mutation_are_those_of_eager():
    def run(x, state):
        spectrum = fft.fft(x.mT)
        state.add_(spectrum.real)
        return spectrum[:, 1:], spectrum.imag, spectrum.mT * 2

    x, states = values((4, 6), torch.cfloat), [values((6, 4)), values((6, 4))]
    torch.compiler.reset()
    ours = torch.compile(run, backend=backend.compile_graph, fullgraph=True)(x, states[0])
    torch.testing.assert_close((*ours, states[0]), (*run(x, states[1]), states[1]), check_stride=True)
    assert len({y.untyped_storage().data_ptr() for y in ours}) == 2


def test_another_batch_compiles_nothing_and_the_log_tells_what_was_fused(monkeypatch, capfd):
    def run(x, taps):
        return fft.irfft(fft.rfft(x.flatten(0, 1) * taps) * taps[:5]).cumsum(1)

    monkeypatch.setenv("CBGEN_LOG", "1")
    monkeypatch.setattr(backend, "compile_fx_inner", Interpreted)
    torch.compiler.reset()
    compiled, logs = torch.compile(run, backend=backend.compile_graph, dynamic=True), []
    for batch in (3, 7):
        arguments = values((batch, 2, 8)), values((8,))
        torch.testing.assert_close(compiled(*arguments), run(*arguments))
        logs.append(capfd.readouterr().err)
    assert "_fft_r2c" in logs[0] and "left to Inductor: cumsum, because no rule" in logs[0]
    assert [line.split()[1:3] for line in logs[1].splitlines()] == [["launch:", "conv"]]


@pytest.mark.skipif(ON_GPU, reason="needs the emulator")
def test_cpu_tensors_stay_with_inductor_without_the_emulator(monkeypatch):
    monkeypatch.delenv("CBGEN_DEVICE")
    x = values((4, 8)).requires_grad_()
    assert check(lambda x: fft.fft(x.roll(1, 0).unfold(1, 4, 2)).angle().sin(), [x]) == []


def test_the_gradient_of_a_phase_leaves_inductor_no_conjugate_of_a_number(monkeypatch):
    def checked(module, *_, **__):
        conjugated.extend(
            node.args[0] for node in module.graph.nodes if node.target is torch.ops.aten._conj.default
        )
        return Interpreted(module)

    conjugated = []
    # As on a GPU, no region can then take a scalar on the CPU.
    monkeypatch.delenv("CBGEN_DEVICE", raising=False)
    monkeypatch.setattr(backend, "compile_fx_inner", checked)
    check(lambda x: torch.exp(1j * x) / (2 + 1j), [values((5,)).requires_grad_()], inductor=True)
    assert not any(isinstance(x, complex) for x in conjugated)


def test_the_body_of_a_cond_reaches_inductor_decomposed(monkeypatch):
    def run(x):
        return torch.cond(x.sum() > 0, lambda y: y.roll(1, 0), lambda y: y.roll(2, 0), (x,))

    def checked(module, *_, **__):
        seen.extend(node.target for part in module.modules() for node in part.graph.nodes)
        return Interpreted(module)

    seen, x = [], values((5,))
    monkeypatch.setattr(backend, "compile_fx_inner", checked)
    assert torch.equal(torch.compile(run, backend=backend.compile_graph, fullgraph=True)(x), run(x))
    assert torch.ops.aten.roll.default not in seen and torch.ops.aten.index.Tensor in seen


@needs_gpu
def test_cuda_graphs_replay_the_plans():
    def run(x, taps):
        return fft.irfft2(fft.rfft2(x) * fft.rfft2(taps)).tanh() @ taps

    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()
    compiled = torch.compile(run, backend=backend.compile_graph, mode="reduce-overhead")
    for seed in range(4):
        arguments = values((3, 256, 256), seed=seed) / 256, values((256, 256), seed=seed + 9)
        torch.testing.assert_close(compiled(*arguments), run(*arguments), atol=1e-3, rtol=1e-3)
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
