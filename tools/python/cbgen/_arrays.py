"""What cbgen asks of a kind of array, and the kinds that live in host memory."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from math import prod
from typing import Any

import numpy as np

from cbgen._devices import default_device
from cbgen._lib import core
from cbgen._steps import TYPES, Array, Fit, Launch, Layout, Shape, reach

PER_THREAD_STREAM = 2


class Kind(ABC):
    name: str
    on_host = False
    holds_tensors = False

    @abstractmethod
    def describe(self, x: Array) -> Hashable:
        """All that a plan depends on, in whatever form is quickest to get: every call looks it up."""

    @abstractmethod
    def layout(self, described: Array) -> Layout: ...

    @abstractmethod
    def native(self, dtype: str) -> object: ...

    @abstractmethod
    def address(self, x: Array) -> int: ...

    @abstractmethod
    def launch(self, step: Launch, x: Array, out: Array = None, extras: Sequence[Array] = ()) -> Array:
        """Run the step into `out`, or a new array. `extras` are the arrays of core.run, or None."""

    @abstractmethod
    def fit(self, step: Fit, x: Array) -> Array: ...

    def roll(self, x: Array, shifts: Shape, axes: Shape) -> Array:
        return np.roll(x, shifts, axes)

    def swap_last(self, x: Array) -> Array:
        return x.swapaxes(-1, -2)

    def split_parts(self, x: Array) -> Array:
        """Complex numbers as a last axis of two."""
        return np.stack((x.real, x.imag), -1)

    def ones(self, length: int, like: Array) -> Array:
        return np.ones(length, "float32")

    def to_host(self, x: Array) -> Array:
        """The values of a small array, or None while a graph is being captured."""
        return x

    def will_write(self, out: Array) -> None:  # noqa: B027
        """Refuse an array that a kernel must not write, or note that one will."""

    def assign(self, out: Array, result: Array) -> None:
        out[...] = result

    def addresses(self, extras: Sequence[Array]) -> list[int]:
        return [0 if extra is None else self.address(extra) for extra in extras]


def common_part(a: Shape, b: Shape) -> tuple[Any, ...]:
    return (*(slice(min(pair)) for pair in zip(a, b, strict=True)), ...)


def element_strides(shape: Shape, strides: Shape, size: int) -> Shape | None:
    """Strides in bytes as strides in elements, if they are whole."""
    if any(stride % size and count > 1 for count, stride in zip(shape, strides, strict=True)):
        return None
    return tuple(stride // size for stride in strides)


def fit_with(module: Array, step: Fit, x: Array) -> Array:
    """For NumPy, and the modules that mirror it."""
    padded = any(wanted > count for wanted, count in zip(step.shape, x.shape, strict=True))
    result = (module.zeros if padded else module.empty)(step.shape, step.dtype)
    part = common_part(step.shape, x.shape)
    result[part] = x[part]
    return module.conjugate(result, out=result) if step.conjugate else result


class HostKind(Kind):
    """Arrays that are copied to the device for each launch, and back."""

    on_host = True

    @abstractmethod
    def empty(self, shape: Shape, dtype: object) -> Array: ...

    @staticmethod
    def compact(layout: Layout) -> Layout:
        """An array travels with its gaps, unless they outweigh it."""
        if layout.dtype in TYPES and len(layout.span()) > 2 * prod(layout.shape) * TYPES[layout.dtype][1]:
            return layout._replace(strides=None)
        return layout

    def launch(self, step: Launch, x: Array, out: Array = None, extras: Sequence[Array] = ()) -> Array:
        device = step.device.context
        y = self.empty(step.shape, step.dtype) if out is None else out
        with ExitStack() as memory:

            def allocate(size: int) -> int:
                address = core.allocate(device, size)
                memory.callback(core.release, device, address)
                return address

            def upload(address: int, span: range) -> int:
                start = allocate(len(span))
                core.upload(device, start, address + span.start, len(span), PER_THREAD_STREAM)
                return start - span.start

            def place(array: Array) -> int:
                return 0 if array is None else upload(self.address(array), self.span(array))

            size = len(self.span(y))
            source = place(x)
            # An `out` travels too, because a kernel may leave gaps in it, or add to it.
            target = allocate(size) if out is None else source if step.in_place else place(out)
            placed = list(map(place, extras))
            step.run(source, target, PER_THREAD_STREAM, allocate(step.workspace()), *placed)
            for i in step.writes:
                if isinstance(extras[i], np.ndarray) and not extras[i].flags.writeable:
                    continue  # a table that a step only reads
                written = len(self.span(extras[i]))
                core.download(device, self.address(extras[i]), placed[i], written, PER_THREAD_STREAM)
            core.download(device, self.address(y), target, size, PER_THREAD_STREAM)
        return y

    @abstractmethod
    def span(self, x: Array) -> range:
        """The bytes that the array reaches, counted from its first element."""


class NumPy(HostKind):
    name = "NumPy array"

    def describe(self, x: Array) -> Hashable:
        return x.shape, x.strides, x.dtype, default_device()

    def layout(self, described: Array) -> Layout:
        shape, strides, dtype, device = described
        strides = element_strides(shape, strides, dtype.itemsize or 1) if dtype.isnative else None
        return self.compact(Layout(shape, strides, dtype.name, device))

    def native(self, dtype: str) -> object:
        return np.dtype(dtype)

    def address(self, x: Array) -> int:
        return int(x.ctypes.data)

    def span(self, x: Array) -> range:
        return reach(x.shape, x.strides, x.itemsize)

    def empty(self, shape: Shape, dtype: Array) -> Array:
        return np.empty(shape, dtype)

    def fit(self, step: Fit, x: Array) -> Array:
        return fit_with(np, step, x)

    def will_write(self, out: Array) -> None:
        if not out.flags.writeable:
            raise ValueError("out is read-only")


NUMPY = NumPy()
