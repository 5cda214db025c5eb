"""What the tests of the `cbgen` command share."""

import os
import subprocess
from collections.abc import Callable

import numpy as np
from application import BUILD, Array

CBGEN = str(BUILD / "tools/cbgen/cbgen")


def cbgen(
    *words: str, status: int = 0, cache: str = "", prepare: Callable[[], None] | None = None
) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "CBGEN_CACHE": cache} if cache else None
    done = subprocess.run(
        [CBGEN, *words], capture_output=True, text=True, check=False, env=environment, preexec_fn=prepare
    )
    assert done.returncode == status, f"{words} ended with {done.returncode}: {done.stdout}{done.stderr}"
    return done


def refuses(cause: str, *words: str) -> None:
    done = cbgen(*words, status=2)
    assert cause in done.stderr, f"{done.stderr!r} lacks {cause!r}"


def saved(array: Array, name: str = "in.npy") -> str:
    np.save(name, array)
    return name


def run(problem: str, array: Array, *options: str) -> Array:
    cbgen("run", problem, saved(array), "out.npy", *options)
    return np.load("out.npy")


def assert_near(got: Array, wanted: Array, dtype: str, tolerance: float) -> None:
    assert (got.dtype, got.shape) == (np.dtype(dtype), wanted.shape), (got.dtype, got.shape)
    error = np.linalg.norm((got - wanted).ravel()) / np.linalg.norm(wanted.ravel())
    assert error <= tolerance, error


def fft(array: Array, axis: int = -1) -> Array:
    return np.fft.fft(array.astype("c16"), axis=axis)


def noise(random: np.random.Generator, *shape: int) -> Array:
    return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype("c8")
