"""The operator that runs a region. It plans for the shapes that it meets, so all rules see numbers."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import torch

from cbgen._devices import Device, Gpu, default_device, make_plan
from cbgen._lib import core
from cbgen._operators import library
from cbgen._steps import Array, Cache, Shape
from cbgen._tensors import _current_stream, dtype_name
from cbgen.backend import _recipes
from cbgen.backend._cuda import size_of
from cbgen.backend._expressions import Buffer, conjugate
from cbgen.backend._kernels import Kernel, transform_kernel
from cbgen.backend._layouts import lay_out, strides_in
from cbgen.backend._log import log
from cbgen.backend._operations import deliver, evaluate
from cbgen.backend._pointwise import pointwise_kernel
from cbgen.backend._rules import fuse, has_thread_for_each
from cbgen.backend._stages import MOST_BUFFERS, Stage, Sum, Transform, Work
from cbgen.backend._values import Value, stored

Allocation: TypeAlias = tuple[int, Callable[[], Array]]  # a slot, and what makes its array
Launcher: TypeAlias = Callable[
    [Sequence[Array], Sequence[int], int], object
]  # of arrays, addresses and a stream

ALIGNMENT = 256  # of a workspace, which PyTorch's CPU tensors lack
_STEP_ARGUMENTS = struct.Struct(f"{MOST_BUFFERS + 1}Q")
_NO_OPERANDS = (0,) * 12


class Described(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: object
    aligned: bool
    conjugated: bool


def plan_work(text: str, tensors: Sequence[Described], numbers: Sequence[int]) -> tuple[list[Buffer], Work]:
    recipe, work = _recipes.parse(text), Work()
    inputs = [Buffer(tuple(x.shape), dtype_name(x.dtype), x.strides, x.aligned) for x in tensors]
    values = [
        Value(buffer.shape, (conjugate if x.conjugated else lambda same: same)(stored(buffer).element))
        for buffer, x in zip(inputs, tensors, strict=True)
    ]
    results = recipe.play(
        [*values, *numbers], lambda step, *given: evaluate(work, step.rule, step.dtype, *given)
    )
    for x, (_, order) in zip(results, recipe.results, strict=True):
        deliver(work, x, strides_in(order, x.shape))
    fuse(work)
    for stage in work.stages:
        lay_out(stage)
    return inputs, work


def kernel_of(stage: Stage) -> Kernel | None:
    """None for a sum that PyTorch does."""
    if isinstance(stage, Transform):
        return transform_kernel(stage)
    return None if isinstance(stage, Sum) and not has_thread_for_each(stage) else pointwise_kernel(stage)


class _Plan:
    def __init__(self, device: Device, kernel: Kernel) -> None:
        self.handle = make_plan(device, kernel.text(), kernel.source)
        self.workspace = core.workspace(self.handle)


_plans: WeakValueDictionary[object, _Plan] = WeakValueDictionary()


def _launcher(plan: _Plan, kernel: Kernel, slots: Mapping[object, int]) -> Launcher:
    """All that does not change between calls is worked out here. Slot zero stands for no array."""
    (source, first_in), (target, first_out) = (
        (slots[side.buffer], side.first * size_of(side.buffer.dtype)) if side else (0, 0)
        for side in kernel.sides
    )
    pick = itemgetter(*(slots[x] for x in kernel.buffers), *[0] * (MOST_BUFFERS - len(kernel.buffers)))
    batch, count, room, has_steps = kernel.batch[0], kernel.count, slots.get(plan, 0), bool(kernel.source)

    def launch(_: object, at: Sequence[int], stream: int) -> None:
        arguments = _STEP_ARGUMENTS.pack(*pick(at), count) if has_steps else b""
        sides, workspace = (at[source] + first_in, at[target] + first_out), -(-at[room] & -ALIGNMENT)
        core.run(plan.handle, batch, *sides, stream, workspace, *_NO_OPERANDS, b"", arguments)

    return launch


def _adder(stage: Sum, slots: Mapping[object, int]) -> Launcher:
    terms, result, axes = slots[stage.inputs()[0]], slots[stage.result], stage.axes
    return lambda arrays, *_: torch.sum(arrays[terms], axes, keepdim=True, out=arrays[result])


class Program:
    """The launches of a region, each with the arrays that it is the first and the last to use."""

    def __init__(self, text: str, gpu: Gpu, context: "core.Context", numbers: Shape, *tensors: Array) -> None:
        inputs, work = plan_work(text, [Described(*x) for x in tensors], numbers)
        for note in dict.fromkeys(work.notes):
            log(f"not fused: {note}")
        self.device, self.where = (
            Device(gpu, context),
            torch.device("cpu" if gpu == "host" else f"cuda:{gpu}"),
        )
        self.slots: dict[object, int] = {key: i for i, key in enumerate([None, *inputs])}
        self.launches: list[tuple[list[Allocation], Launcher, list[int]]] = []
        if empty := [self._allocation(x, x) for x in work.results if 0 in x.shape]:
            self.launches.append((empty, lambda *_: None, []))
        last = {x: stage for stage in work.stages for x in stage.inputs() if x not in work.results}
        for stage in work.stages:
            made = [self._allocation(x, x) for x in stage.outputs() if x in last or x in work.results]
            self._add(stage, made, [self.slots[x] for x, user in last.items() if user is stage])
        self.results = [self.slots[x] for x in work.results]
        self.unfilled = [0] * (len(self.slots) - len(inputs) - 1)

    def _allocation(self, key: object, x: Buffer) -> Allocation:
        new = partial(
            torch.empty_strided, x.shape, x.strides, dtype=getattr(torch, x.dtype), device=self.where
        )
        return self.slots.setdefault(key, len(self.slots)), new

    def _add(self, stage: Stage, made: list[Allocation], done: list[int]) -> None:
        kernel = kernel_of(stage)
        if kernel is None:
            log("launch: a sum by PyTorch")
            self.launches.append((made, _adder(stage, self.slots), done))  # type: ignore[arg-type]
            return
        what = kernel.text() if isinstance(stage, Transform) else f"pointwise work on {stage.result.shape}"
        log(f"launch: {what}")
        key = self.device, kernel.problem, kernel.batch[1:], kernel.source
        plan = _plans.get(key) or _plans.setdefault(key, _Plan(self.device, kernel))
        if plan.workspace:
            made.append(self._allocation(plan, Buffer((plan.workspace + ALIGNMENT,), "uint8", (1,))))
            done.append(self.slots[plan])
        self.launches.append((made, _launcher(plan, kernel, self.slots), done))

    def run(self, tensors: Sequence[Array], addresses: Sequence[int], stream: int) -> list[Array]:
        arrays: list[Array] = [None, *tensors, *self.unfilled]
        at = [0, *addresses, *self.unfilled]
        for made, launch, done in self.launches:
            for slot, new in made:
                arrays[slot] = new()
                at[slot] = arrays[slot].data_ptr()
            launch(arrays, at, stream)
            for slot in done:
                arrays[slot] = None
        return [arrays[slot] for slot in self.results]


def _run(gpu: Gpu, context: object, stream: int, tensors: list[Array], numbers: Shape, text: str) -> Array:
    addresses, described = [], []
    for x in tensors:
        addresses.append(address := x.data_ptr())
        described.append((x.shape, x.stride(), x.dtype, address % 16 == 0, x.is_conj()))
    return Cache.find(Program, text, gpu, context, numbers, *described).run(tensors, addresses, stream)


def _run_on_gpu(tensors: list[Array], numbers: list[int], text: str) -> Array:
    gpu = tensors[0].get_device()
    stream = _current_stream(gpu)
    return _run(gpu, core.context(gpu, stream), stream, tensors, tuple(numbers), text)


def _run_on_emulator(tensors: list[Array], numbers: list[int], text: str) -> Array:
    gpu, context, _ = default_device()
    if gpu != "host":
        raise RuntimeError(
            "this graph was compiled for CPU tensors with CBGEN_DEVICE=host, which is no longer set"
        )
    return _run(gpu, context, 0, tensors, tuple(numbers), text)


def _fake_step(step: _recipes.Step, arguments: list[Any], options: dict[str, Any]) -> Array:
    """Only shapes matter, and any view is possible of dense tensors."""
    result = attrgetter(step.operator)(torch.ops)(*arguments, **options)
    return result.new_empty(result.shape)


def _fake(tensors: list[Array], numbers: list[int], text: str) -> list[Array]:
    recipe = _recipes.parse(text)
    results = recipe.play([*(x.new_empty(x.shape) for x in tensors), *numbers], _fake_step)
    return [
        torch.empty_permuted(x.shape, order, dtype=x.dtype, device=x.device)
        for x, (_, order) in zip(results, recipe.results, strict=True)
    ]


library.define(
    "region(Tensor[] tensors, SymInt[] numbers, str recipe) -> Tensor[]", tags=torch.Tag.flexible_layout
)
library.impl("region", _run_on_emulator, "CPU")
library.impl("region", _run_on_gpu, "CUDA")
library.impl("region", torch.library.fallthrough_kernel, "Conjugate")  # the steps conjugate as they read
torch.library.register_fake("cbgen::region", _fake, lib=library)
region = torch.ops.cbgen.region.default
