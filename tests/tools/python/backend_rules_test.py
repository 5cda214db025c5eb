"""The backend's rules, each alone, with no graph and no kernel."""

import itertools
import random

import numpy as np
import pytest

from .support import SEED, need

torch = need("torch")

from cbgen._steps import dense_strides  # noqa: E402
from cbgen.backend import _operations, _rules  # noqa: E402
from cbgen.backend._cuda import Access  # noqa: E402
from cbgen.backend._cuda import Test as Condition  # noqa: E402
from cbgen.backend._expressions import Buffer, at  # noqa: E402
from cbgen.backend._indices import Index, anywhere, called, named, offset_of, reshaped  # noqa: E402
from cbgen.backend._layouts import lay_out  # noqa: E402
from cbgen.backend._runtime import kernel_of  # noqa: E402
from cbgen.backend._stages import Work  # noqa: E402
from cbgen.backend._values import stored  # noqa: E402
from cbgen.backend._windows import Window, covering  # noqa: E402


def test_indices_simplify_without_changing_their_values():
    rng = random.Random(SEED)
    for _ in range(150):
        a, b = np.meshgrid(np.arange(2, 9), np.arange(5), indexing="ij")
        pool = [(called("i0", range(2, 9)), a), (called("i1", range(5)), b)]
        for _ in range(6):
            (x, u), (y, v), k = rng.choice(pool), rng.choice(pool), rng.randint(1, 7)
            results = [(x * k + y, u * k + v), (x - y - k, u - v - k), (x // k, u // k), (x % k, u % k)]
            pool.append(rng.choice([*results, (abs(x), abs(u)), (x.clamped(k), u.clip(0, k))]))
        index, expected = pool[-1]
        got = [
            index.given(named([Index(int(i)), Index(int(j))])) for i, j in zip(a.flat, b.flat, strict=True)
        ]
        assert got == [Index(int(value)) for value in expected.flat]
        assert index.least <= expected.min() and expected.max() <= index.most


def test_a_reshape_and_a_roll_are_undone():
    position = anywhere((6, 4, 5))
    moved = reshaped(position, (6, 4, 5), (4, 10, 3))
    assert offset_of(moved, (30, 3, 1)) == offset_of(position, (20, 5, 1))
    assert reshaped(moved, (4, 10, 3), (6, 4, 5)) == position
    assert ((position[0] + 2) % 6 - 2) % 6 == position[0]


def array(*shape, dtype="float32"):
    return stored(Buffer(shape, dtype, dense_strides(shape)))


class Region:
    """Calls an operator by its name. The result has the first argument's dtype, unless one is given."""

    def __init__(self):
        self.work = Work()

    def __getattr__(self, name):
        def call(x, *arguments, dtype=None):
            dtype = dtype or (x[0] if isinstance(x, list) else x).dtype
            return _operations.evaluate(self.work, name, dtype, [x, *arguments], {})

        return call

    def rfft(self, x, *axes):
        return self._fft_r2c(x, axes, 0, True, dtype="complex64")

    def irfft(self, x, length, *axes):
        return self._fft_c2r(x, axes, 2, length, dtype="float32")

    def kernels(self, *results):
        for x in results:
            _operations.deliver(self.work, x, dense_strides(x.shape))
        _rules.fuse(self.work)
        for stage in self.work.stages:
            lay_out(stage)
        return [kernel_of(stage) for stage in self.work.stages]


def has(kernel, words):
    return all(
        (word.removeprefix("no:") in kernel.problem) != word.startswith("no:") for word in words.split()
    )


@pytest.mark.parametrize(
    ("name", "arguments", "can_be_stored"),
    [
        ("permute", ([2, 0, -2],), True),
        ("view", ([-1, 3],), True),
        ("unsqueeze", (-1,), True),
        ("slice", (2, 1, -1), True),
        ("slice", (2, 1, 99, 2), False),
        ("select", (1, -1), True),
        ("roll", ([1, -2], [1, 2]), True),
        ("roll", ([7],), True),
        ("flip", ([0, 2],), True),
        ("expand", ([2, -1, 3, 5],), False),
        ("repeat", ([2, 1, 2, 2],), False),
        ("unfold", (2, 3, 2), False),
        ("constant_pad_nd", ([2, -1, 0, 1],), False),
        ("reflection_pad2d", ([3, 4, 1, 2],), False),
        ("replication_pad1d", ([2, 3],), False),
    ],
)
def test_a_move_takes_each_element_where_pytorch_does(name, arguments, can_be_stored):
    numbers, x = torch.arange(1.0, 31).reshape(2, 3, 5), array(2, 3, 5)
    expected, y = getattr(torch.ops.aten, name)(numbers, *arguments), getattr(Region(), name)(x, *arguments)
    assert y.shape == expected.shape
    for position in np.ndindex(y.shape):
        element = at(y.element, [*map(Index, position)])
        assert (0 if element.is_zero else element.offset().constant + 1) == expected[position]
    assert bool(y.sources) == can_be_stored
    for pieces in y.sources.values():
        pushed = torch.zeros_like(expected)
        for box, goal in pieces:
            for origin in itertools.product(*box):
                pushed[tuple(i.given(named([*map(Index, origin)])).constant for i in goal)] += numbers[origin]
        assert torch.equal(pushed, expected)


def test_a_window_is_the_shortest_that_covers():
    assert covering([range(3, 5), range(4, 9)], 16) == Window(16, 6, 3)
    assert covering([range(13, 16), range(2)], 16) == Window(16, 5, 0, 3)
    assert [Window(16, 5, 0, 3).index_of(Index(i)).constant for i in range(5)] == [0, 1, 13, 14, 15]


def test_only_aligned_runs_that_pass_their_tests_together_are_vectors():
    e, buffer = called("e", range(64)), Buffer((64,), "float32")
    assert Access(buffer, e + 8, (Condition(e - 4, range(32)),)).takes_vectors(4)
    assert not Access(buffer, e + 2, ()).takes_vectors(4)
    assert not Access(buffer, e * 2, ()).takes_vectors(4)
    assert not Access(buffer, e, (Condition(e, range(30)),)).takes_vectors(4)
    assert not Access(Buffer((64,), "float32", aligned=False), e, ()).takes_vectors(4)


def test_padding_crops_and_conversions_need_no_step():
    r = Region()
    x = r.constant_pad_nd(r.clone(array(3, 20, dtype="bfloat16"), dtype="float32"), [4, 8])
    (kernel,) = r.kernels(r.slice(r.rfft(x, 1), 1, 2, 9))
    assert has(kernel, "n=32 itype=bf16 ilen=20 istart=4 olen=7 ostart=2") and kernel.source is None


def test_rolls_need_no_step():
    r = Region()
    (kernel,) = r.kernels(
        r.roll(r._fft_c2c(r.roll(array(2, 9, dtype="complex64"), [-4], [1]), [1], 0, True), [4], [1])
    )
    assert has(kernel, "istart=5 ostart=5") and kernel.source is None


def test_both_ends_of_a_spectrum_drop_the_rest():
    r = Region()
    spectrum = r.slice(r.rfft(array(2, 32, 32), 1, 2), 2, 0, 4)
    (kernel,) = r.kernels(r.cat([r.slice(spectrum, 1, 0, 4), r.slice(spectrum, 1, -4, None)], 1))
    assert has(kernel, "olen=8x4 otail=4,0")


def test_merged_axes_still_drop_what_is_not_read():
    r = Region()
    spectrum = r.slice(r.rfft(array(2, 32, 32), 1, 2), 2, 0, 4)
    low = r.constant_pad_nd(r.slice(spectrum, 1, 0, 3), [0, 0, 0, 3])
    high = r.constant_pad_nd(r.slice(spectrum, 1, -3, None), [0, 0, 3, 0])
    assert has(r.kernels(r.view(r.add(low, high), [2, 24]))[0], "olen=6x4 otail=3,0")


def test_a_product_runs_along_the_axis_that_its_factors_interleave():
    r = Region()
    a, b = (r.permute(array(*shape, 40, dtype="complex64"), [2, 0, 1]) for shape in ((3, 4), (4, 5)))
    product, transform = r.kernels(r._fft_c2c(r.bmm(a, b), [0], 0, True))
    assert product.count == 4 and "a.at[2] + (e)" in product.source and has(transform, "istride=1 no:load=")


def test_an_inner_axis_is_planned_as_columns():
    r = Region()
    (kernel,) = r.kernels(r.rfft(r.mul(array(2, 16, 6), array(6)), 1))
    assert has(kernel, "istride=6 idist=96,1 load=") and kernel.batch == (2, 6)


def test_pointwise_work_between_opposite_transforms_is_a_convolution():
    r = Region()
    (kernel,) = r.kernels(r.irfft(r.mul(r.rfft(array(3, 16), 1), array(9, dtype="complex64")), 16, 1))
    assert has(kernel, "conv via=rfft bins=half no:load= no:store=")


@pytest.mark.parametrize("reason", ["another use", "change places"])
def test_a_convolution_that_cannot_be_proved_is_not_made(reason):
    r = Region()
    spectrum = r.rfft(array(3, 16), 1)
    results = (
        [r.irfft(spectrum, 16, 1), spectrum] if "use" in reason else [r.irfft(r.flip(spectrum, [1]), 16, 1)]
    )
    assert [has(kernel, "rfft no:conv no:store=") for kernel in r.kernels(*results)] == [True, True]
    assert reason in r.work.notes[0]


@pytest.mark.parametrize(
    ("stored_bins", "words"), [(9, "rfft bins=doubled no:load="), (10, "no:rfft ilen=10")]
)
def test_the_real_part_of_half_a_spectrum_is_a_real_transform(stored_bins, words):
    r = Region()
    x = r._fft_c2c(
        r.constant_pad_nd(array(3, stored_bins, dtype="complex64"), [0, 16 - stored_bins]), [1], 0, False
    )
    (kernel,) = r.kernels(r.select(r.view_as_real(x, dtype="float32"), 2, 0))
    assert has(kernel, words)


def test_a_later_transform_reads_what_is_written_anyway():
    r = Region()
    y = r.tanh(r.irfft(array(3, 9, dtype="complex64"), 16, 1))
    first, second = r.kernels(y, r.rfft(y, 1))
    assert len(first.buffers) == 1 and second.source is None


def test_a_costly_value_is_computed_once_for_the_batch():
    r = Region()
    first, second = r.kernels(r.rfft(r.mul(array(3, 16), r.exp(array(16))), 1))
    assert "expf(v" in first.source and "expf(v" not in second.source


def test_a_long_expression_is_cut():
    r, x = Region(), array(64)
    for shift in range(20):
        x = r.add(x, r.mul(r.roll(x, [shift], [0]), array(64)))
    assert all(len(kernel.buffers) <= 15 and len(kernel.source) < 40_000 for kernel in r.kernels(x))


def test_no_kernel_names_the_size_of_the_batch():
    def texts(batch):
        r = Region()
        frames = r.mul(r.unfold(r.reflection_pad1d(array(batch, 64), [8, 8]), 1, 16, 4), array(16))
        spectrum = r.mul(r.rfft(r.view(frames, [-1, 16]), 1), array(batch * 17, 9))
        signal = r.unfold_backward(r.view(r.irfft(spectrum, 16, 1), [batch, 17, 16]), [batch, 80], 1, 16, 4)
        total = r.sum(r.mul(array(batch, 2**15, dtype="complex64"), array(batch, 1)), [0])
        return [(kernel.problem, kernel.batch[1:], kernel.source) for kernel in r.kernels(signal, total)]

    assert texts(2) == texts(3) == texts(1000)
