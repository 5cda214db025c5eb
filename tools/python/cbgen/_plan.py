"""Plans from problem text, with every key of the library."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from operator import add, index
from pathlib import Path
from typing import Any

import numpy as np

from cbgen._arrays import Kind
from cbgen._devices import Device, default_gpu, device_of, make_plan, parse_gpu
from cbgen._dispatch import check_device, classify, companion, destination, is_tensor
from cbgen._lib import core
from cbgen._quantize import SCALES, TENSOR_SCALE, check_tensor_scale, results
from cbgen._sides import Side
from cbgen._steps import Array, Fit, Launch, Layout, Shape, allocation, dense_strides

EXTRAS = ("filter", "signs", "ivector", "ovector", *(f"operand{i}" for i in range(1, 9)))
MOST_FILE_BYTES = 16 << 20
MOST_CALLS = 64


@dataclass(frozen=True, slots=True)
class Call:
    launch: Launch
    copies: tuple[Fit | None, ...] | None  # of the input and the extras, if any is not dense
    new_scales: Launch | None  # of quantize=


def _run_at(run: Callable[..., None], offsets: Shape, *arguments: Array) -> None:
    run(*map(add, offsets, arguments), *arguments[len(offsets) :])


def _run_with(run: Callable[..., None], last: Sequence[bytes], *addresses: int) -> None:
    run(*addresses, *last)


class Plan:
    """A transform from problem text or a descriptor, or from the `Path` of a descriptor file.

    It is compiled at once for `device`, where host arrays then run, and on first use for any other context.
    `source` is the CUDA text of the problem's own steps. Any thread and any stream may share a plan.
    """

    def __init__(
        self, problem: str | os.PathLike[str], *, device: int | str | None = None, source: str | None = None
    ) -> None:
        file = None
        if not isinstance(problem, str):
            file = os.fspath(problem)
            with Path(file).open("rb") as stream:
                problem = stream.read(MOST_FILE_BYTES + 1).decode(errors="replace")
        self._problem = core.describe(problem, file)
        self._text, self._source = problem, source
        self._batch: Shape = self._problem["batch"]
        self._input, self._output = Side(*self._problem["input"]), Side(*self._problem["output"])
        self._operands = [described and Side(*described) for described in self._problem["operands"]]
        self._gpu = default_gpu() if device is None else parse_gpu(device)
        self._handles: dict[tuple[Device, bool], core.Plan] = {}
        self._calls: dict[Hashable, Call] = {}
        self._handle(device_of(self._gpu))

    def __repr__(self) -> str:
        return f"cbgen.Plan({self._text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Plan, device=self._gpu, source=self._source), (self._text,)

    def mapping(self, batch: int | None = None) -> str:
        """The descriptor that runs a batch, by default the largest."""
        return core.mapping(
            self._handle(device_of(self._gpu)), 2**63 if batch is None else _checked_batch(batch)
        )

    def __call__(
        self,
        x: Array,
        out: Array = None,
        *,
        batch: int | None = None,
        filter: Array = None,
        signs: Array = None,
        ivector: Array = None,
        ovector: Array = None,
        operands: Sequence[Array] = (),
        matrices: Array = None,
        step_arguments: bytes | None = None,
        limbs: int | range | None = None,
    ) -> Array:
        """Transform `x` into `out`, or into a new array. The keywords are those of `cb_execution`.

        With the default layout, the last axes of `x` are the problem's and the others are the batch.
        Any other layout addresses the elements of `x` and `out` in row-major order. There is no gradient.
        `limbs` is the range of the moduli that the transforms take in turn, or the length of a prefix.
        With quantize= the result is the codes and the scales, and `operands` is [scales, tensor scale].
        """
        others: tuple[Array, ...] = (out,)
        if not isinstance(operands, tuple | list) or len(operands) > 8:
            raise TypeError("operands is a list of up to eight arrays, for operand1 and so on")
        if operands or not (filter is signs is ivector is ovector is None):
            others += (filter, signs, ivector, ovector, *operands)
        execute = self._execute if limbs is None else partial(self._execute, limbs=self._checked_limbs(limbs))
        if is_tensor(x):
            import cbgen.torch as tensors

            return tensors._call_plan(execute, x, others, batch, matrices, step_arguments)
        kind, x = classify(x)
        return execute(kind, x, others, batch, matrices, step_arguments)

    def _checked_limbs(self, limbs: int | range) -> range:
        part, count = limbs if isinstance(limbs, range) else range(limbs), self._problem["limbs"]
        if count < 2 or part.step != 1 or not 0 <= part.start < part.stop <= count:
            raise ValueError(f"limbs must be a run within a list of moduli, but is {limbs} of {count}")
        return part

    def _execute(
        self,
        kind: Kind,
        x: Array,
        others: Sequence[Array],
        batch: int | None,
        matrices: Array,
        step_arguments: bytes | None,
        limbs: range | None = None,
    ) -> Array:
        out, *extras = others
        target = None if out is None else destination(kind, out)
        key: tuple[Hashable, ...] = (
            kind,
            kind.describe(x),
            None if out is None else kind.describe(target),
            batch,
            limbs,
        )
        if extras:
            given = zip(extras, EXTRAS, strict=False)
            extras = [None if array is None else companion(kind, array, name) for array, name in given]
            key += tuple([None if array is None else kind.describe(array) for array in extras])
        call = self._calls.get(key) or self._prepare(key)
        launch = call.launch
        if call.copies:
            x, *extras = (
                kind.fit(copy, a) if copy else a for copy, a in zip(call.copies, (x, *extras), strict=True)
            )
        if launch.in_place and kind.address(x) != kind.address(target):
            raise ValueError("the problem says place=in, so out must be the input, or a view of all of it")
        if call.new_scales:
            extras += [None] * (SCALES + 1 - len(extras))
            given_scales = extras[SCALES] is not None
            extras[SCALES] = (
                destination(kind, extras[SCALES]) if given_scales else kind.launch(call.new_scales, x)
            )
        if matrices is not None or step_arguments is not None:
            last = (
                self._matrix_bytes(matrices),
                b"" if step_arguments is None else memoryview(step_arguments).tobytes(),
            )
            launch, extras = (
                replace(launch, run=partial(_run_with, launch.run, last)),
                [*extras, *[None] * (len(EXTRAS) - len(extras))],
            )
        result = kind.launch(launch, x, target, extras)
        result = result if out is None else out
        return (result, extras[SCALES]) if call.new_scales else result

    def _handle(self, device: Device, signed: bool = False) -> "core.Plan":
        """Signed integers stand for their values, which a kernel for unsigned ones would misread."""
        if (device, signed) not in self._handles:
            text = self._problem["for_signed"] if signed else self._text
            self._handles.setdefault((device, signed), make_plan(device, text, self._source))
        return self._handles[device, signed]

    def _matrix_bytes(self, matrices: Array) -> bytes:
        if matrices is None:
            return b""
        numbers, stages = np.asarray(matrices, np.float64), max(self._problem["length"].bit_length() - 1, 1)
        if numbers.size != 4 * stages:
            raise ValueError(f"matrices needs 4 numbers for each of {stages} stages, but has {numbers.size}")
        return bytes(numbers.tobytes())

    def _leading_shape(self, x: Layout, batch: int | None, limbs: int) -> Shape:
        """The batch as the result will show it."""
        side, inner = self._input, self._batch[1:]
        if batch is not None:
            return (_checked_batch(batch), *inner)
        if not side.stepped and side.is_dense(self._batch):
            side.elements(x, "x")
            shape = side.shape_of(x)
            wanted = inner + side.lengths
            if shape[-len(wanted) :] != wanted:
                raise ValueError(f"x has shape {shape}, but the problem needs one that ends in {wanted}")
            leading = shape[: -len(side.lengths)]
            if limbs > 1 and prod(leading[:-1]) > 1 and leading[-1] != limbs:
                raise ValueError(
                    f"x has shape {shape}, but {limbs} moduli need one that ends in {(limbs, *side.lengths)}"
                )
            return leading
        if self._batch[0]:
            if (
                not side.stepped
                and x.dtype in side.dtypes()
                and len(side.shape_of(x)) > 1 < x.shape[0]
                and len(side.span(self._batch)) <= prod(side.shape_of(x)[1:])
            ):
                raise ValueError(
                    f"x has shape {x.shape}, but the problem's batch of {self._batch} reaches only x[0]"
                )
            return self._batch
        if side.stepped or not side.dists[0]:
            raise ValueError("the input does not tell the number of transforms: give batch")
        room = side.elements(x, "x") - len(side.span((1, *inner)))
        return (max(room, 0) // abs(side.dists[0]) + 1, *inner)

    def _new_output(self, x: Layout, leading: Shape, batch: Shape) -> Layout:
        side = self._output
        counts, steps = batch + side.lengths, side.dists + side.strides
        if side.stepped or self._problem["in_place"] or len(side.span(batch)) != prod(counts):
            raise ValueError("give out: the problem works in place, leaves gaps, or has a step that writes")
        in_memory = tuple(
            count for _, count in sorted(zip(steps, counts, strict=True), key=lambda pair: -abs(pair[0]))
        )
        shape = leading + side.lengths if side.is_dense(batch) else in_memory
        dtype = x.dtype if x.dtype in side.dtypes() else next(iter(side.dtypes()))
        dtype = dtype if self._holds_residues(dtype) else "u" + dtype
        shape += (side.dtypes()[dtype],) if side.dtypes()[dtype] > 1 else ()
        return Layout(shape, dense_strides(shape), dtype, x.device)

    def _output_offset(self, out: Layout, batch: Shape, exact: bool) -> int:
        side = self._output
        if not self._holds_residues(out.dtype) and not side.stepped:
            raise TypeError(
                f"out is {out.dtype}, which cannot hold residues of this modulus: view it as u{out.dtype}"
            )
        offset, wanted = side.offset(out, batch, "out"), prod(batch + side.lengths)
        if not out.is_dense():
            raise ValueError("out must be contiguous: give its layout in the problem")
        if exact and side.is_dense(batch) and not side.stepped and side.elements(out, "out") != wanted:
            raise ValueError(f"out has shape {out.shape}, but the result has {wanted} elements")
        return offset

    def _codes_and_scales(
        self, kind: Kind, x: Layout, leading: Shape, out: Layout | None, extras: Sequence[Layout | None]
    ) -> tuple[Layout, Launch]:
        """The layout of the one, and the step that allocates the other."""
        codes, scales = results(
            leading + self._output.lengths, self._problem["quantization"], kind.holds_tensors
        )
        given = {"out": out, "operand1": extras[SCALES] if len(extras) > SCALES else None}
        for (name, array), (shape, dtype) in zip(given.items(), (codes, scales), strict=True):
            if array and array.dtype != dtype:
                raise TypeError(f"{name} must be {dtype}, not {array.dtype}")
            if array and (array.shape != shape or not array.is_dense()):
                raise ValueError(f"{name} must be contiguous, with the shape {shape}")
        return out or Layout(codes[0], dense_strides(codes[0]), codes[1], x.device), allocation(
            *scales, kind.native, x.device
        )

    def _holds_residues(self, dtype: str) -> bool:
        return dtype != f"int{self._problem['modulus_bits']}"

    def _operand_offset(self, name: str, side: Side | None, array: Layout, batch: Shape, limbs: int) -> int:
        if side is None:
            return 0  # the library refuses it
        if side.spaced and (apart := self._problem["limb_distances"][EXTRAS.index(name)]):
            return side._replace(dists=(apart,)).offset(array, (limbs,), name)
        if side.spaced or side.stepped:
            return side.offset(array, batch, name)
        rows = (
            prod(batch)
            if any(side.dists)
            else limbs
            if self._problem["limb_distances"][EXTRAS.index(name)]
            else 1
        )
        if side.elements(array, name) != rows * prod(side.lengths):
            raise ValueError(
                f"{name} needs {rows * prod(side.lengths)} elements, but has shape {array.shape}"
            )
        if rows and name != "signs":
            side._replace(dists=(prod(side.lengths),)).check_axes(array, (rows,), name)
        return 0

    def _prepare(self, key: tuple[Any, ...]) -> Call:
        kind: Kind = key[0]
        x, extras = kind.layout(key[1]), [None if item is None else kind.layout(item) for item in key[5:]]
        limbs = len(key[4]) if key[4] else self._problem["limbs"]
        leading = self._leading_shape(x, key[3], limbs)
        batch = (prod(leading) // prod(self._batch[1:]), *self._batch[1:])
        out, scales, out_offset = None if key[2] is None else kind.layout(key[2]), None, 0
        if self._problem["quantization"]:
            out, scales = self._codes_and_scales(kind, x, leading, out, extras)
            if len(extras) > TENSOR_SCALE and extras[TENSOR_SCALE]:
                check_tensor_scale(kind, key[1], key[5 + TENSOR_SCALE])
        else:
            out = out or self._new_output(x, leading, batch)
            out_offset = self._output_offset(out, batch, exact=key[3] is None)
        check_device(x, out, "out")
        offsets = [self._input.offset(x, batch, "x"), out_offset, 0, 0]
        if self._problem["copies_input"] and offsets[0] != offsets[1]:
            raise ValueError(
                "the problem says place=in, but its two layouts start at different places in the array"
            )
        if self._problem["in_place"] and not (x.is_dense() and len(x.span()) == len(out.span())):
            raise ValueError("the problem says place=in, so out must be the input, or a view of all of it")
        for name, side, extra in zip(EXTRAS, self._operands, extras, strict=False):
            check_device(x, extra or x, name)
            if extra and side and side.stepped and not extra.is_dense():
                raise ValueError(f"{name} must be contiguous, since a step may write it")
            offsets.append(self._operand_offset(name, side, extra, batch, limbs) if extra else 0)

        device = device_of(self._gpu) if kind.on_host else x.device._replace(waits=False)
        handle = self._handle(device, x.dtype.startswith("int") and self._problem["for_signed"] is not None)
        start = partial(core.run_limbs, key[4].start, limbs) if key[4] else core.run
        run: Callable[..., None] = partial(start, handle, batch[0])
        run = partial(_run_at, run, tuple(offsets)) if any(offsets) else run
        dtype = kind.native(out.dtype) if key[2] is None else None
        alike, in_place = (x.shape, x.dtype) == (out.shape, out.dtype), self._problem["in_place"]
        given = enumerate(zip(self._operands, extras, strict=False))
        writes = tuple(i for i, (side, extra) in given if extra and side and side.stepped)
        writes += (SCALES,) if scales else ()
        workspace = partial(core.workspace, handle)
        launch = Launch(run, out.shape, dtype, workspace, device, None, alike, in_place, writes)
        copies = tuple(Fit(a.shape, a.dtype) if a and not a.is_dense() else None for a in (x, *extras))
        if len(self._calls) >= MOST_CALLS:
            self._calls.clear()
        call = self._calls[key] = Call(launch, copies if any(copies) else None, scales)
        return call


def _checked_batch(batch: int) -> int:
    if index(batch) < 0:
        raise ValueError(f"batch cannot be {batch}")
    return index(batch)
