"""The rules that join stages. Each leaves alone what it cannot prove."""

from collections.abc import Iterator
from itertools import product
from math import prod

from cbgen._fourier import REAL_PART
from cbgen.backend._expressions import (
    Buffer,
    Expression,
    apply,
    at,
    buffers,
    cast,
    choice,
    conjugate,
    held,
    parts,
    read,
    reads,
    rewritten,
    scaled,
)
from cbgen.backend._indices import anywhere, box_of, name_of, named, within
from cbgen.backend._stages import MOST_BUFFERS, Product, Stage, Sum, Transform, Work, Write
from cbgen.backend._values import Value, crop, stored
from cbgen.backend._windows import covering, reached, support

ASYMMETRIC = ("imaginary", "angle", "complex", "phasor", "choice")
FEWEST_SUMS = 2**15  # that fill a GPU, with a thread for each


def _with_element(x: Value, element: Expression) -> Value:
    return Value(x.shape, element, x.sources)


def take_real_part(work: Work, stage: Transform) -> None:
    """The real part of the complex transform of half a spectrum is a real transform: the gradient of rfft."""
    readers, result = work.readers(stage.result), stage.result
    elements = [reader.source.element for reader in readers]
    own = set(reads(*elements, of=result))
    users = [x for x in parts(*elements) if own.intersection(x.arguments)]
    if stage.operator != "fft" or own.intersection(elements) or any(x.function != "real" for x in users):
        return
    lengths = dict(zip(stage.axes, stage.lengths, strict=True))
    for axis, length in reversed(lengths.items()):
        if length > 2 and all(span.stop <= length // 2 + 1 for span in support(stage.source, axis)):
            half = crop(stage.source, axis, range(length // 2 + 1))
            stage.source = half if stage.inverse else _with_element(half, conjugate(half.element))
            stage.axes = (*(other for other in stage.axes if other != axis), axis)
            stage.lengths = tuple(lengths[other] for other in stage.axes)
            stage.operator, stage.inverse, stage.words = "rfft", True, " bins=doubled"
            result.dtype = REAL_PART[result.dtype]
            for reader in readers:
                reader.swap({x: read(*x.arguments[0].detail) for x in users})
            return


def _keeps_symmetry(work: Work, stage: Transform) -> bool:
    """Whether the source is real arithmetic on spectra of real data, and so is one itself."""
    position = anywhere(stage.source.shape)
    own = [(position[axis], length) for axis, length in zip(stage.axes, stage.lengths, strict=True)]
    spectra = {t.result: t for t in work.transforms() if t.operator == "rfft" and t.result.dtype in REAL_PART}

    def is_symmetric(x: Expression) -> bool:
        if x.function != "read":
            return x.function not in ASYMMETRIC and not (x.function == "constant" and x.detail.imag)
        buffer, where = x.detail
        maker = spectra.get(buffer)
        axes = maker.axes if maker else ()
        others = {atom.text for axis, index in enumerate(where) if axis not in axes for atom in index.atoms()}
        if others.intersection(map(name_of, stage.axes)):
            return False
        return (
            [(where[axis], n) for axis, n in zip(axes, maker.lengths, strict=True)] == own
            if maker
            else not x.is_complex
        )

    return all(map(is_symmetric, parts(stage.source.element)))


def _as_from_real_data(stage: Transform, middle: Expression, given: Expression) -> Expression:
    """irfft drops what breaks the symmetry of its first and last bins. A convolution needs that done."""
    position, last, length = anywhere(stage.source.shape), stage.axes[-1], stage.lengths[-1]
    mirror = [
        index * -1 % stage.source.shape[i] if i in stage.axes[:-1] else index
        for i, index in enumerate(position)
    ]
    inner = range(1, (length + 1) // 2)
    if len(stage.axes) == 1:
        edge = cast(apply("real", REAL_PART[middle.dtype], middle), middle.dtype)
    else:
        other = rewritten(at(middle, mirror), {}, {given: conjugate(given)})
        edge = scaled(apply("add", middle.dtype, middle, conjugate(other)), 0.5)
    return choice(position[last], inner, scaled(middle, 0.5) if stage.words else middle, edge)


def _convolution_obstacle(work: Work, first: Transform, second: Transform) -> str:
    if first.result.shape != second.source.shape:
        return "the spectrum changes its shape"
    if reads(second.source.element, of=first.result) != [stored(first.result).element]:
        return "the spectrum's elements change places"
    if len(work.readers(first.result)) > 1:
        return "the spectrum has another use"
    if len(buffers(first.source.element, second.source.element)) > MOST_BUFFERS:
        return "they read too many arrays"
    return ""


def convolve(work: Work, second: Transform) -> None:
    """A transform, pointwise work and the opposite transform are one convolution."""
    obstacle = ""
    for first in reversed(work.transforms()):
        alike = (first.operator, first.axes, first.lengths) == (second.operator, second.axes, second.lengths)
        opposite = first.inverse != second.inverse and (second.inverse or second.operator == "fft")
        if not (alike and opposite and not first.middle and first.result in second.inputs()):
            continue
        if found := _convolution_obstacle(work, first, second):
            obstacle = obstacle or found
            continue
        flipped = conjugate if first.inverse else lambda x: x  # ifft(x) is conj(fft(conj(x)))
        given = held(first.result.dtype)
        swaps = {stored(first.result).element: flipped(scaled(given, first.scale))}
        middle = flipped(rewritten(second.source.element, {}, swaps))
        if second.operator == "rfft" and (second.words or not _keeps_symmetry(work, second)):
            middle = _as_from_real_data(second, middle, given)
        second.middle, second.conjugated, second.words = scaled(middle, second.scale), first.inverse, ""
        second.source = _with_element(first.source, flipped(first.source.element))
        second.inverse, second.scale = False, 1
        work.stages.remove(first)
        return
    if obstacle:
        work.notes.append(f"a transform and its inverse stay apart, because {obstacle}")


def _computed(stage: Transform) -> Expression:
    given = held(stage.result.dtype)
    return conjugate(given) if stage.conjugated else given


def _writes_for(transform: Transform, copy: Stage) -> Iterator[Write]:
    for box, position in copy.source.sources[transform.result]:
        swaps = {read(transform.result, within(box)): _computed(transform)}
        yield Write(box, copy.result, position, rewritten(at(copy.source.element, position), {}, swaps))


def fuse_store(work: Work, copy: Stage) -> None:
    """Pointwise work goes into the store of a transform whose elements it takes one by one."""
    feeding = [stage for stage in work.transforms() if stage.result in copy.inputs()]
    for transform in reversed(feeding):
        if transform.result not in copy.source.sources:
            continue
        writes = list(_writes_for(transform, copy))
        others = buffers(*(write.element for write in writes))
        fits = len({*others, *transform.inputs(), *transform.outputs()}) < MOST_BUFFERS
        if fits and transform not in work.needed_for(others):
            transform.writes += writes
            work.stages.remove(copy)
            return
    if feeding:
        work.notes.append("work after a transform takes its own kernel, because it combines or adds elements")


def share_result(work: Work, stage: Transform) -> None:
    """A later stage reads what the transform writes anyway, if that is all that it needs of the result."""
    own = stored(stage.result).element
    swaps = {held(own.dtype): conjugate(own) if stage.conjugated else own}
    for box, buffer, position, element in stage.writes:
        if box != box_of(stage.result.shape):
            continue
        written = rewritten(element, {}, swaps)
        for reader in work.readers(stage.result):
            places = (x.detail[1] for x in reads(*reader.expressions(), of=stage.result))
            shared = {
                at(written, p): read(buffer, tuple(index.given(named(p)) for index in position))
                for p in places
            }
            shared = {x: copy for x, copy in shared.items() if reads(x, of=stage.result)}
            if stage.result not in buffers(*(rewritten(x, {}, shared) for x in reader.expressions())):
                reader.swap(shared)


def keep_result(work: Work, stage: Transform) -> None:
    """A result that later stages read is stored, as far as they can reach."""
    elements = (x for reader in work.readers(stage.result) for x in reader.expressions())
    if boxes := [box for x in elements for box in reached(x, stage.result)]:
        runs = [
            covering([box[axis] for box in boxes], size).runs() if axis in stage.axes else [range(size)]
            for axis, size in enumerate(stage.result.shape)
        ]
        stage.writes += [Write(box, stage.result, within(box), _computed(stage)) for box in product(*runs)]


def has_thread_for_each(stage: Sum) -> bool:
    shape = stage.result.shape
    return isinstance(stage, Product) or (prod(shape) >= FEWEST_SUMS and shape[-1] > 1)


def store_terms(work: Work, stage: Sum) -> None:
    """PyTorch adds up a sum with few results, or along rows, so its terms are stored."""
    if not has_thread_for_each(stage):
        stage.source = work.add(Stage(stage.source, Buffer(stage.source.shape, stage.source.dtype)))


def fuse(work: Work) -> None:
    work.stages = work.needed_for(work.results)
    for total in [stage for stage in work.stages if isinstance(stage, Sum)]:
        store_terms(work, total)
    for rule in (take_real_part, convolve):
        for transform in work.transforms():
            rule(work, transform)
    for copy in [stage for stage in work.stages if type(stage) is Stage]:
        fuse_store(work, copy)
    for rule in (share_result, keep_result):
        for transform in work.transforms():
            rule(work, transform)
    work.stages = work.needed_for(work.results)
