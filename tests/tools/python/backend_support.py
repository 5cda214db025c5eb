"""Runs functions through the backend of torch.compile, and compares them with eager PyTorch."""

from unittest.mock import patch

from .support import ON_GPU, SEED, TORCH_DEVICE, need

torch = need("torch")

from torch._inductor.output_code import OutputCode  # noqa: E402

from cbgen import backend  # noqa: E402
from cbgen.backend import _runtime  # noqa: E402


def values(shape, dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(1000 * SEED + seed)
    return torch.randn(shape, dtype=dtype, generator=generator).to(TORCH_DEVICE)


class Interpreted(OutputCode):
    """Stands for Inductor, which on a CPU would spend seconds in the C++ compiler."""

    def __init__(self, module, *_, **__):
        self.module, self._boxed_call = module, True

    def __call__(self, inputs):
        return self.module(*inputs)


def widened(x):
    return x.detach().to(torch.cdouble if x.is_complex() else torch.double).requires_grad_(x.requires_grad)


def with_gradients(function, arguments):
    results = function(*arguments)
    results = [results] if isinstance(results, torch.Tensor) else list(results)
    learned, tracked = ([x for x in group if x.requires_grad] for group in (arguments, results))
    upstream = [
        values(y.shape, seed=99).to(torch.bfloat16).to(y.dtype) * (1 + 2j if y.is_complex() else 1)
        for y in tracked
    ]
    gradients = torch.autograd.grad(tracked, learned, upstream, materialize_grads=True) if tracked else ()
    return results, [*results, *gradients]


def error(x, exact):
    return float((widened(x) - exact).detach().norm())


def check(function, arguments, may_cancel=False, inductor=ON_GPU, **settings):
    """The error is at most twice that of eager PyTorch. Returns the problems that were launched."""
    launched, plan = [], _runtime.kernel_of

    def kernel_of(stage):
        kernel = plan(stage)
        launched.append(
            "sum" if not kernel else "pointwise" if "descriptor" in kernel.problem else kernel.text()
        )
        return kernel

    torch.compiler.reset()
    _runtime.Cache.find.cache_clear()
    with (
        patch.object(_runtime, "kernel_of", kernel_of),
        patch.object(backend, "compile_fx_inner", backend.compile_fx_inner if inductor else Interpreted),
    ):
        compiled = torch.compile(function, backend=backend.compile_graph, fullgraph=True, **settings)
        _, ours = with_gradients(compiled, arguments)
    _, eager = with_gradients(function, arguments)
    _, exact = with_gradients(function, [*map(widened, arguments)])
    scale = max(float(z.detach().norm()) for z in exact)
    for x, y, z in zip(ours, eager, exact, strict=True):
        assert (x.shape, x.dtype) == (y.shape, y.dtype)
        # A few roundings, where eager PyTorch is exact or is itself the reference.
        floor = 3 * scale if may_cancel else float(z.detach().norm()) * (1 + 2 * (y.dtype == z.dtype))
        assert error(x, z) <= 2 * max(error(y, z), torch.finfo(x.dtype).eps * floor)
    return launched
