"""PyTorch's tensors, below autograd: on its current stream and with its caching allocator."""

import threading
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from cbgen._arrays import HostKind, Kind, common_part
from cbgen._devices import Device, default_device
from cbgen._lib import core
from cbgen._steps import Array, Fit, Launch, Layout, Shape, reach

_current_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)  # a build for CPUs lacks it
_is_deterministic = torch._C._get_deterministic_algorithms


class _Caller(threading.local):
    """Who called an operator on this thread: one of cbgen's functions, or else a compiled or traced graph."""

    is_function = False
    is_graph = False


caller = _Caller()
_on_host = WeakIdKeyDictionary()


def dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _strides(x: Array) -> Shape | None:
    """The memory of a lazily conjugated or negated tensor does not hold its values."""
    return None if x.is_conj() or x.is_neg() else x.stride()


class Tensors(Kind):
    name = "CUDA tensor"
    holds_tensors = True

    def describe(self, x: Array) -> Hashable:
        gpu = x.get_device()
        context = core.context(gpu, _current_stream(gpu))
        return x.shape, _strides(x), x.dtype, gpu, context, caller.is_graph or _is_deterministic()

    def layout(self, described: Array) -> Layout:
        shape, strides, dtype, *device = described
        return Layout(tuple(shape), strides, dtype_name(dtype), Device(*device))

    def native(self, dtype: str) -> object:
        return getattr(torch, dtype)

    def address(self, x: Array) -> int:
        return int(x.data_ptr())

    def launch(self, step: Launch, x: Array, out: Array = None, extras: Sequence[Array] = ()) -> Array:
        if out is None:  # empty_like is the quicker by a microsecond
            out = torch.empty_like(x) if step.alike else x.new_empty(step.shape, dtype=step.dtype)
        stream = _current_stream(step.device.gpu)
        if (size := step.workspace()) or extras:
            workspace = x.new_empty(size, dtype=torch.uint8) if size else None
            step.run(x.data_ptr(), out.data_ptr(), stream, *self.addresses((workspace, *extras)))
        else:
            step.run(x.data_ptr(), out.data_ptr(), stream, 0)
        return out

    def fit(self, step: Fit, x: Array) -> Array:
        padded = any(wanted > count for wanted, count in zip(step.shape, x.shape, strict=True))
        result = (x.new_zeros if padded else x.new_empty)(step.shape, dtype=self.native(step.dtype))
        source = x.detach().conj() if step.conjugate else x.detach()
        if step.shape == x.shape:
            return result.copy_(source)
        part = common_part(step.shape, x.shape)
        result[part] = source[part]
        return result

    def to_host(self, x: Array) -> Array:
        """Reading a tensor waits for the GPU, so its values are kept for as long as it is unchanged."""
        owner = x if x._base is None else x._base
        key = (x.data_ptr(), x.shape, x.stride(), x.dtype, None if x.is_inference() else x._version)
        known = _on_host.get(owner)
        if known and known[0] == key and not x.is_inference():
            return known[1]
        if x.is_cuda and torch.cuda.is_current_stream_capturing():
            return None
        values = x.detach().to("cpu", torch.float64, copy=True).numpy()
        _on_host[owner] = key, values
        return values

    def will_write(self, out: Array) -> None:
        if not out.is_inference():
            torch.autograd.graph.increment_version(out)


class HostTensors(HostKind, Tensors):
    name = "CPU tensor"

    def describe(self, x: Array) -> Hashable:
        return x.shape, _strides(x), x.dtype, *default_device()[:2], caller.is_graph or _is_deterministic()

    def layout(self, described: Array) -> Layout:
        return self.compact(super().layout(described))

    def span(self, x: Array) -> range:
        return reach(x.shape, [step * x.element_size() for step in x.stride()], x.element_size())

    def empty(self, shape: Shape, dtype: object) -> Array:
        return torch.empty(shape, dtype=dtype, device="cpu")


CUDA, CPU = Tensors(), HostTensors()


def kind_of(x: Array) -> Kind:
    if x.is_cuda:
        return CUDA
    if x.is_cpu:
        return CPU
    raise TypeError(f"cbgen takes tensors on a CUDA device or the CPU, not on {x.device}")
