"""Registers cbgen's operators with PyTorch, as `torch.ops.cbgen`, and turns calls on tensors into them.

The functions of cbgen import this when they first meet a tensor. Import it yourself only to load an exported
program that uses them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from cbgen import _convolve as convolution
from cbgen import _cosine, _fourier, _hadamard, _quantize
from cbgen._dispatch import Request, rank_of_kind, run
from cbgen._operators import FORM, call, is_compiling, is_recorded, library, needs_dispatcher, unpacked
from cbgen._steps import Array, checked_axis
from cbgen._tensors import CUDA, dtype_name, kind_of

__all__: list[str] = []

_ops = torch.ops.cbgen


def _is_watched(x: Array) -> object:
    return needs_dispatcher(x) or is_recorded(x)


def _is_constant(x: Array) -> bool:
    """Whether a tensor can be read as a number, with no gradient lost and no wait for a GPU."""
    return not _is_watched(x) and x.is_cpu


def _hides_shapes(x: Array) -> bool:
    """A tracer that does gets one operator for the whole call, which works the lengths out when it runs."""
    return not is_compiling() and (torch._C._is_tracing() or isinstance(x, torch.fx.Proxy))


def _is_distributed(x: Array) -> bool:
    return type(x).__name__ == "DTensor"


def _distributed() -> Array:
    import cbgen._distributed as module  # which takes PyTorch a while

    return module


def _fourier_call(x: Array, name: str, s: Array, axes: Array, norm: str | None, *form: object) -> Array:
    pairs, norm = _fourier.resolve(name, x.shape, s, axes), _fourier.checked_norm(norm)
    if not pairs:
        return x.clone()
    if len({axis for axis, _ in pairs}) < len(pairs):  # the operator takes each axis once
        real = len(pairs) - 1 if name == "irfft" else 0
        for i, (axis, n) in enumerate(pairs):
            x = _fourier_call(x, name if i == real else name.replace("r", ""), [n], [axis], norm)
        return x
    pairs = pairs if name in _fourier.TO_REAL else pairs[::-1]
    return call(
        "fourier", [x], name, [n for _, n in pairs], [axis - x.dim() for axis, _ in pairs], norm, *form
    )


def _cosine_call(x: Array, words: str, s: Array, axes: Array) -> Array:
    pairs = _cosine.resolve_unique(x.shape, s, axes)
    return (
        call("cosine", [x], words, [n for _, n in pairs], [axis - x.dim() for axis, _ in pairs], [])
        if pairs
        else x.clone()
    )


def _any_cosine(x: Array, words: str, s: Array, axes: Array) -> Array:
    return _cosine_call(x, words, s and [n or None for n in s], axes)


def _any_fourier(x: Array, name: str, s: Array, axes: Array, norm: str | None, *form: object) -> Array:
    """Zero stands for a length that is not given."""
    return _fourier_call(x, name, s and [n or None for n in s], axes, norm, *form)


def _product(x: Array, h: Array, *arguments: object) -> Array:
    return call("convolve", [x, h], *arguments)


def _any_convolve(x: Array, h: Array, mode: str, ndim: int, modulus: str, axes: Sequence[int] = ()) -> Array:
    return convolution.windowed(_product, x, h, mode, ndim, modulus, axes)


for _schema, _whole in (
    (f"any_fourier(Tensor x, str name, SymInt[]? s, int[]? axes, str? norm, {FORM})", _any_fourier),
    ("any_cosine(Tensor x, str words, SymInt[]? s, int[]? axes)", _any_cosine),
    ("any_convolve(Tensor x, Tensor h, str mode, int ndim, str modulus, int[] axes=[])", _any_convolve),
):
    library.impl(library.define(f"{_schema} -> Tensor"), _whole, "CompositeImplicitAutograd")


def _convolve(x: Array, h: Array, *arguments: Array) -> Array:
    if _is_distributed(x) or _is_distributed(h):
        return _distributed().convolve(_any_convolve, x, h, *arguments)
    return (_ops.any_convolve if _hides_shapes(x) or _hides_shapes(h) else _any_convolve)(x, h, *arguments)


def _shift(x: Array, axes: Sequence[int] | None, sign: int) -> Array:
    if not _hides_shapes(x):
        axes = [checked_axis(axis, x.dim()) for axis in (range(x.dim()) if axes is None else axes)]
    if axes is not None and len(axes) == 0:
        return x.clone()
    if _is_distributed(x):
        return _distributed().shift(x, axes, sign)
    return (torch.fft.fftshift if sign > 0 else torch.fft.ifftshift)(x, axes)


def _apply(x: Array, request: Request, out: Array) -> Array:
    if out is not None and not isinstance(out, torch.Tensor | torch.fx.Proxy):
        raise TypeError(f"the input is a tensor, but out is a {type(out).__name__}")
    if not (_is_watched(x) or (out is not None and (_is_watched(out) or out.numel() == 0))):
        return run(CUDA if x.is_cuda else kind_of(x), x, request, out)
    builder, first, *rest = request
    if _is_distributed(x):
        y = _distributed().transform(_apply, x, request)
    elif builder not in (_fourier.fourier, _cosine.cosine):
        y = call("hadamard" if builder is _hadamard.hadamard else "along", [x], first, *rest)
    elif _hides_shapes(x):
        whole = _ops.any_fourier if builder is _fourier.fourier else _ops.any_cosine
        y = whole(x, first, rest[0] and [0 if n is None else n for n in rest[0]], *rest[1:])
    else:
        y = (_fourier_call if builder is _fourier.fourier else _cosine_call)(x, first, *rest)
    return y if out is None else _assign(out, y)


_untraced_word = torch._disable_dynamo(_hadamard.tensor_word)


def _base_word(base: Array) -> str:
    """The values of a matrix choose the plan, so a compiled graph breaks to read them."""
    return str((_untraced_word if is_compiling() else _hadamard.tensor_word)(base))


def _signed_hadamard(x: Array, out: Array, signs: Array, scale: float, axis: int, *rest: Array) -> Array:
    axis = axis if axis < 0 else checked_axis(axis, x.dim()) - x.dim()  # for vmap
    if not (
        _is_watched(x) or _is_watched(signs) or (out is not None and (_is_watched(out) or not out.numel()))
    ):
        return _hadamard.run_signed(kind_of(x), x, out, signs, scale, axis, *rest)
    y = call("signed_hadamard", [x, signs], scale, axis, *rest)
    return y if out is None else _assign(out, y)


def _hadamard_quantize(x: Array, *arguments: Array) -> Array:
    if needs_dispatcher(x) or any(isinstance(a, torch.Tensor) and needs_dispatcher(a) for a in arguments):
        return _ops.hadamard_quantize(x, *arguments)
    return _quantize.run(kind_of(x), x, *arguments)


def _assign(out: Array, y: Array) -> Array:
    if _hides_shapes(y):
        return out.copy_(y)
    if rank_of_kind(dtype_name(out.dtype)) < rank_of_kind(dtype_name(y.dtype)):
        raise TypeError(f"out is {out.dtype}, which cannot hold a {y.dtype} result")
    if out.numel() == 0 and out.shape != y.shape:  # which PyTorch takes for an out of any shape
        out.resize_(y.shape)
    if out.shape != y.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {tuple(y.shape)}")
    return out.copy_(y)


def _check_concrete(tensor: Array) -> None:
    """A Plan reads and writes memory, of which no tracer and no derivative would learn."""
    if (
        _hides_shapes(tensor)
        or get_proxy_mode()
        or torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or not torch._C._has_storage(tensor)
        or tensor._is_zerotensor()
    ):
        raise RuntimeError("a Plan cannot be traced or transformed: use cbgen's functions")
    if unpacked(tensor)[1] is not None:
        raise RuntimeError("a Plan has no derivative: use cbgen's functions")


def _run_plan(execute: Callable[..., Any], x: Array, others: Sequence[Array], *rest: object) -> Array:
    for tensor in (x, *others):
        if hasattr(tensor, "__torch_function__"):
            if needs_dispatcher(tensor):
                _check_concrete(tensor)
            if is_recorded(tensor):
                raise RuntimeError("a Plan has no gradient: detach its tensors, or use cbgen's functions")
    return execute(CUDA if x.is_cuda else kind_of(x), x, others, *rest)


_untraced = torch._disable_dynamo(_run_plan)


def _call_plan(*arguments: Array) -> Array:
    return (_untraced if is_compiling() else _run_plan)(*arguments)
