"""What each of PyTorch's operators makes of values that are not stored."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from cbgen._fourier import HALVES, fits_one_plan
from cbgen._steps import Array, Shape
from cbgen.backend import _values as values
from cbgen.backend._arithmetic import COSTLY, FORMULAS, UnfusedError, element_of
from cbgen.backend._expressions import Buffer, cast, parts, precision_of, reads
from cbgen.backend._indices import replaced
from cbgen.backend._stages import Product, Stage, Sum, Transform, Work, is_too_large
from cbgen.backend._values import Value, stored

MOST_JOINED = 8
MOST_OVERLAP = 16
MOST_REREAD = 8  # elements that each copy of a broadcast value may read anew

TRANSFORMS = ("_fft_c2c", "_fft_r2c", "_fft_c2r", "hadamard", "signed_hadamard")
CONSTANTS = ("full", "scalar_tensor", "empty", "empty_strided", "empty_permuted")
VIEWS = (
    *("view", "reshape", "_unsafe_view", "permute", "expand", "slice", "select", "squeeze", "unsqueeze"),
    *("alias", "unfold", "view_as_real", "view_as_complex", "_conj"),
)


def _span(size: int, start: int | None, stop: int | None, step: int) -> range:
    return range(size)[start:stop:step]


class Operations:
    """A method for each operator, with its name and its arguments. `dtype` is that of the result."""

    def __init__(self, work: Work, dtype: str) -> None:
        self.work, self.dtype = work, dtype

    def _converted(self, x: Value) -> Value:
        return Value(x.shape, cast(x.element, self.dtype), x.sources)

    def _once(self, x: Value) -> Value:
        """What is costly is computed once, and not for each of its copies."""
        is_costly = (
            any(part.function in COSTLY for part in parts(x.element)) or len(reads(x.element)) > MOST_REREAD
        )
        return self.work.store(x) if is_costly else x

    def _broadcast(self, x: Value, shape: Sequence[int]) -> Value:
        return values.expand(self._once(x) if prod(shape) > prod(x.shape) else x, shape)

    def _pointwise(self, name: str, *arguments: Array, **options: Array) -> Value:
        shape = np.broadcast_shapes(*(x.shape for x in arguments if isinstance(x, Value)))
        wide = [self._broadcast(x, shape) if isinstance(x, Value) else x for x in arguments]
        sources = {key: pieces for x in wide if isinstance(x, Value) for key, pieces in x.sources.items()}
        elements = [x.element if isinstance(x, Value) else x for x in wide]
        return Value(shape, element_of(name, self.dtype, elements, options), sources)

    # ---- Copies and constants ----

    def clone(self, x: Value, *_: object, **__: object) -> Value:
        return self._converted(x)

    alias = convert_element_type = clone

    def copy(self, target: Value, x: Value, *_: object) -> Value:
        return self._broadcast(self._converted(x), target.shape)

    def full(self, shape: Shape, number: complex, **_: object) -> Value:
        return values.filled(shape, number, self.dtype)

    def scalar_tensor(self, number: complex, **_: object) -> Value:
        return self.full((), number)

    def empty(self, shape: Shape, *_: object, **__: object) -> Value:
        return self.full(shape, 0)

    empty_strided = empty_permuted = empty

    # ---- Moves ----

    def view(self, x: Value, shape: Sequence[int]) -> Value:
        if not isinstance(shape, list | tuple):
            raise UnfusedError("it reads the bits as another dtype")
        known = prod(size for size in shape if size != -1)
        return values.reshape(x, [prod(x.shape) // known if size == -1 else size for size in shape])

    reshape = _unsafe_view = view

    def unsqueeze(self, x: Value, axis: int) -> Value:
        axis %= len(x.shape) + 1
        return values.reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))

    def squeeze(self, x: Value, axes: int | Sequence[int] | None = None) -> Value:
        rank = len(x.shape)
        chosen = range(rank) if axes is None else np.atleast_1d(axes) % max(rank, 1)
        return values.reshape(
            x, [size for axis, size in enumerate(x.shape) if size != 1 or axis not in chosen]
        )

    def permute(self, x: Value, order: Sequence[int]) -> Value:
        return values.permute(x, [axis % len(order) for axis in order])

    def expand(self, x: Value, shape: Sequence[int], **_: object) -> Value:
        own = (1,) * (len(shape) - len(x.shape)) + x.shape
        return self._broadcast(x, [old if size == -1 else size for size, old in zip(shape, own, strict=True)])

    def repeat(self, x: Value, counts: Sequence[int]) -> Value:
        x = values.reshape(x, (1,) * (len(counts) - len(x.shape)) + x.shape)
        return values.tile(self._once(x), counts)

    def slice(
        self, x: Value, axis: int = 0, start: int | None = None, stop: int | None = None, step: int = 1
    ) -> Value:
        return values.crop(x, axis % len(x.shape), _span(x.shape[axis], start, stop, step))

    def select(self, x: Value, axis: int, index: int) -> Value:
        return self.squeeze(self.slice(x, axis, index, index + 1 or None), axis)

    def slice_scatter(
        self,
        base: Value,
        x: Value,
        axis: int = 0,
        start: int | None = None,
        stop: int | None = None,
        step: int = 1,
    ) -> Value:
        span = _span(base.shape[axis], start, stop, step)
        return values.overlay(base, self._converted(x), axis % len(base.shape), span)

    def select_scatter(self, base: Value, x: Value, axis: int, index: int) -> Value:
        return self.slice_scatter(base, self.unsqueeze(x, axis), axis, index, index + 1 or None)

    def cat(self, tensors: Sequence[Value], axis: int = 0) -> Value:
        present = [self._converted(x) for x in tensors if 0 not in x.shape]
        if len(tensors) > MOST_JOINED:
            raise UnfusedError(f"it joins more than {MOST_JOINED} tensors")
        if present:
            return values.join(present, axis % len(present[0].shape))
        shapes = [x.shape for x in tensors if x.shape != (0,)] or [(0,)]
        return self.empty(replaced(shapes[0], axis % len(shapes[0]), sum(shape[axis] for shape in shapes)))

    def roll(self, x: Value, shifts: Sequence[int], axes: Sequence[int] = ()) -> Value:
        if not axes:
            return values.reshape(self.roll(self.view(x, [-1]), shifts, [0]), x.shape)
        for shift, axis in zip(shifts, axes, strict=True):
            x = values.roll(x, axis % len(x.shape), shift)
        return x

    def rev(self, x: Value, axes: Sequence[int]) -> Value:
        return reduce(values.flip, [axis % len(x.shape) for axis in axes if x.shape], x)

    flip = rev

    def constant_pad_nd(self, x: Value, margins: Sequence[int], edge: complex | str = 0) -> Value:
        for i, (before, after) in enumerate(zip(margins[::2], margins[1::2], strict=True)):
            x = values.pad(x, len(x.shape) - 1 - i, before, after, edge)
        return x

    def reflection_pad1d(self, x: Value, margins: Sequence[int]) -> Value:
        return self.constant_pad_nd(x, margins, "reflect")

    def replication_pad1d(self, x: Value, margins: Sequence[int]) -> Value:
        return self.constant_pad_nd(x, margins, "repeat")

    reflection_pad2d, replication_pad2d = reflection_pad1d, replication_pad1d

    def unfold(self, x: Value, axis: int, size: int, hop: int) -> Value:
        if not x.shape:
            raise UnfusedError("its input has no axis")
        return values.unfold(x, axis % len(x.shape), size, hop)

    def unfold_backward(self, x: Value, shape: Shape, axis: int, size: int, hop: int) -> Value:
        if size > MOST_OVERLAP * hop or not shape or self.dtype in HALVES:
            raise UnfusedError(f"more than {MOST_OVERLAP} frames overlap, or they are in half precision")
        # torch.istft gives the frames of its envelope no batch.
        x = values.expand(
            self.work.store(x) if x.sources else x,
            (*replaced(shape, axis % len(shape), x.shape[axis % len(shape)]), size),
        )
        return values.fold(x, shape, axis % len(shape), hop)

    def view_as_real(self, x: Value) -> Value:
        return values.as_real(x)

    def view_as_complex(self, x: Value) -> Value:
        return values.as_complex(x)

    # ---- Sums ----

    def linalg_cross(self, a: Value, b: Value, dim: int = -1) -> Value:
        def term(first: int, second: int) -> Value:
            return self._pointwise("mul", self.roll(a, [first], [dim]), self.roll(b, [second], [dim]))

        return self._pointwise("sub", term(-1, -2), term(-2, -1))

    def sum(self, x: Value, axes: Sequence[int] | None = None, keepdim: bool = False, **_: object) -> Value:
        chosen = tuple(sorted(axis % len(x.shape) for axis in axes or range(len(x.shape)) if x.shape))
        shape = tuple(1 if axis in chosen else size for axis, size in enumerate(x.shape))
        total = self.empty(shape)
        if 0 not in x.shape:
            total = self.work.add(Sum(self._converted(x), Buffer(shape, self.dtype), chosen))
        return total if keepdim else self.squeeze(total, chosen)

    def short_sum(self, x: Value, axes: Sequence[int], keepdim: bool = False, **_: object) -> Value:
        """A sum over one axis whose length is small and fixed."""
        terms = [self.slice(self._converted(x), axes[0], i, i + 1) for i in range(x.shape[axes[0]])]
        total = reduce(partial(self._pointwise, "add"), terms)
        return total if keepdim else self.squeeze(total, axes)

    def _factor(self, x: Value) -> Value:
        """Each element is read many times, so only a view of an input stays where it is."""
        is_view = all(part.function in ("read", "conjugate") for part in parts(x.element))
        return x if is_view and all(buffer.strides for buffer in x.element.buffers) else self.work.copy(x)

    def bmm(self, a: Value, b: Value) -> Value:
        rows, columns = self._factor(a), self.permute(self._factor(b), [0, 2, 1])
        terms = self._pointwise("mul", self.unsqueeze(rows, 2), self.unsqueeze(columns, 1))
        return self.work.add(Product(terms, Buffer(terms.shape[:3], self.dtype), (3,)))

    def _averaged(self, x: Value, total: Value) -> Value:
        return self._pointwise("div", total, prod(x.shape) // max(prod(total.shape), 1))

    def mean(self, x: Value, *where: Array, **_: object) -> Value:
        return self._averaged(x, self.sum(x, *where))

    def short_mean(self, x: Value, *where: Array, **_: object) -> Value:
        return self._averaged(x, self.short_sum(x, *where))

    # ---- Transforms ----

    def _fourier(self, x: Value, axes: Sequence[int], norm: int, inverse: bool, length: int = 0) -> Value:
        """With a `length`, the last of the axes is real. Axes that one plan cannot hold take further ones."""
        if self.dtype in HALVES or not axes:
            raise UnfusedError("it has no axis, or is in half precision")
        pairs = [(axis, x.shape[axis]) for axis in axes]
        pairs[-1] = axes[-1], length or x.shape[axes[-1]]
        first = next(i for i in range(len(pairs)) if fits_one_plan((), pairs[i:]))
        if first and inverse:
            x = Operations(self.work, x.dtype)._fourier(x, axes[:first], norm, inverse)
        own, lengths = zip(*pairs[first:], strict=True)
        shape = replaced(x.shape, own[-1], length if inverse else length // 2 + 1) if length else x.shape
        operator, scale = "rfft" if length else "fft", prod(lengths) ** (-norm / 2)
        x = self.work.add(Transform(x, Buffer(shape, self.dtype), operator, own, lengths, inverse, scale))
        return self._fourier(x, axes[:first], norm, inverse) if first and not inverse else x

    def _fft_c2c(self, x: Value, axes: Sequence[int], norm: int, forward: bool) -> Value:
        return self._fourier(self._converted(x), sorted(axes), norm, not forward)

    def _fft_r2c(self, x: Value, axes: Sequence[int], norm: int, onesided: bool) -> Value:
        if not onesided:
            return self._fft_c2c(x, axes, norm, True)
        return self._fourier(x, [*sorted(axes[:-1]), axes[-1]], norm, False, x.shape[axes[-1]])

    def _fft_c2r(self, x: Value, axes: Sequence[int], norm: int, length: int) -> Value:
        x = values.pad(x, axes[-1], 0, length // 2 + 1 - x.shape[axes[-1]], 0)
        return self._fourier(x, [*sorted(axes[:-1]), axes[-1]], norm, True, length)

    def hadamard(self, x: Value, scale: float, axis: int, base: str, transpose: bool) -> Value:
        wide = Operations(self.work, precision_of(self.dtype))._converted(x)
        axes, words = (axis % len(x.shape),), f"{base} transpose={'yes' if transpose else 'no'}"
        stage = Transform(
            wide, Buffer(x.shape, wide.dtype), "wht", axes, (x.shape[axis],), False, scale, words
        )
        return self._converted(self.work.add(stage))

    def signed_hadamard(
        self, x: Value, signs: Value, scale: float, axis: int, base: str, transpose: bool
    ) -> Value:
        if signs.shape != (x.shape[axis],):
            raise UnfusedError("its signs do not match the axis")
        signs = values.reshape(signs, signs.shape + (1,) * (len(x.shape) - 1 - axis % len(x.shape)))
        if transpose:
            return self._pointwise("mul", self.hadamard(x, scale, axis, base, True), signs)
        return self.hadamard(self._pointwise("mul", x, signs), scale, axis, base, False)


def has_rule(name: str) -> bool:
    return name in FORMULAS or name in VIEWS + TRANSFORMS or (name[0] != "_" and hasattr(Operations, name))


def evaluate(work: Work, name: str, dtype: str, arguments: Sequence[Any], options: dict[str, Any]) -> Value:
    """Where an expression would outgrow a kernel, its arguments are stored first."""
    operations = Operations(work, dtype)
    rule: Callable[..., Value] = (
        partial(operations._pointwise, name) if name in FORMULAS else getattr(operations, name)
    )

    def in_memory(x: Array) -> Array:
        return [*map(in_memory, x)] if isinstance(x, list) else work.store(x) if isinstance(x, Value) else x

    result = rule(*arguments, **options)
    return rule(*map(in_memory, arguments), **options) if is_too_large(result) else result


def deliver(work: Work, x: Value, strides: Shape) -> None:
    for result in (stage.result for stage in work.stages if isinstance(stage, Product)):
        if result.strides is None and (result.shape, stored(result).element) == (x.shape, x.element):
            result.strides = strides
            work.results.append(result)
            return
    work.results.append(Buffer(x.shape, x.dtype, strides))
    work.add(Stage(x, work.results[-1]))
