"""Seeded random graphs around transforms, compiled with the backend and compared with eager PyTorch."""

import os
import random

import pytest

from .backend_support import check, torch, values
from .support import SEED

F = torch.nn.functional


def complex_of(x):
    return x if x.is_complex() else torch.complex(x, x * 0.5)


def real_of(x):
    return x.real if x.is_complex() else x


def scatter(x, axis, start, step):
    y = torch.zeros_like(x) if step == 1 else x.clone()
    y.movedim(axis, 0)[start::step] = x.movedim(axis, 0)[start::step] * 3
    return y


def draw_step(rng, x, others):
    """A function of the current tensor, an earlier one of its shape, and the arguments."""
    axis, rank, small = rng.randrange(x.dim()), x.dim(), rng.randrange(1, 4)
    size, norm = x.shape[axis], rng.choice(["backward", "ortho", "forward"])
    axes = sorted(rng.sample(range(rank), rng.randint(1, min(rank, 2))))  # PyTorch cannot trace other orders
    start, order = rng.randrange(max(size - 1, 1)), rng.sample(range(rank), rank)
    others.append(
        values([rng.choice([1, n, n]) for n in x.shape], rng.choice([real_of(x), x]).dtype, len(others))
    )
    k, lengths = len(others) - 1, [x.shape[i] for i in axes]
    weights = (..., *(slice(lengths[-1] // 2 + 1) if i == axes[-1] else slice(None) for i in range(rank)))
    transforms = [
        lambda x, y, a: torch.fft.fftn(complex_of(x), dim=axes, norm=norm),
        lambda x, y, a: torch.fft.ifft(x, size + small, axis, norm),
        lambda x, y, a: torch.fft.rfftn(real_of(x), dim=axes, norm=norm),
        lambda x, y, a: torch.fft.irfft(complex_of(x), 2 * size + small - 2, axis, norm),
        lambda x, y, a: torch.fft.fftn(torch.fft.ifftn(complex_of(x), dim=axes, norm=norm) * a[k], dim=axes),
        lambda x, y, a: torch.fft.irfftn(
            torch.fft.rfftn(real_of(x), dim=axes) * complex_of(a[k])[weights], lengths, axes, norm
        ),
    ]
    moves = [
        lambda x, y, a: x * a[k],
        lambda x, y, a: x - 2 * y.conj(),
        lambda x, y, a: x * y + 1,
        lambda x, y, a: x / (a[k].abs() + 1),
        lambda x, y, a: x * torch.exp(1j * real_of(a[k])),
        lambda x, y, a: torch.where(real_of(a[k]) > 0, x, -x * 2),
        lambda x, y, a: x.abs() ** 2,
        lambda x, y, a: real_of(x),
        lambda x, y, a: x.permute(order),
        lambda x, y, a: x.roll(small, axis),
        lambda x, y, a: x.flip(axis),
        lambda x, y, a: x.narrow(axis, start, min(size - start, 2 * small)),
        lambda x, y, a: x[..., ::2],
        lambda x, y, a: F.pad(x, (small, 2, 0, small - 1)[: 2 * rank]),
        lambda x, y, a: torch.cat([x.narrow(axis, start, size - start), y], axis),
        lambda x, y, a: scatter(x, axis, start, small),
        lambda x, y, a: x.flatten(-2) if rank > 2 else x.unfold(axis, min(size, 4), small),
        lambda x, y, a: torch.cat(x.chunk(2, axis)[::-1], axis) - y.mean(axis, keepdim=True),
        lambda x, y, a: x + y.sum(axis, keepdim=True),
        lambda x, y, a: torch.view_as_complex(torch.view_as_real(complex_of(x)).flip(-1).contiguous()),
    ]
    return rng.choice(transforms if rng.random() < 0.3 or len(others) == 3 else moves)


def draw_graph(seed):
    rng = random.Random(f"{SEED} {seed}")
    dtype = rng.choice([torch.float32, torch.complex64, torch.float64, torch.complex128])
    arguments = [values([rng.choice([2, 3, 4, 6, 8, 9]) for _ in range(rng.randint(2, 3))], dtype)]
    known, steps = arguments[:], []
    for _ in range(rng.randint(4, 8)):
        alike = rng.choice([i for i, y in enumerate(known) if y.shape == known[-1].shape])
        steps.append((draw_step(rng, known[-1], arguments), alike))
        known.append(steps[-1][0](known[-1], known[alike], arguments))
    second = rng.randrange(1, len(known))

    def run(*arguments):
        known = [arguments[0]]
        for step, alike in steps:
            known.append(step(known[-1], known[alike], arguments))
        return known[-1], known[second]

    return run, [x.requires_grad_(seed % 2 == 1) for x in arguments]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CBGEN_TEST_POINTS", "2"))))
def test_a_random_graph_equals_eager(seed):
    check(*draw_graph(seed), dynamic=seed % 4 == 2, may_cancel=True)
