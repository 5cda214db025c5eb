"""`cbgen run` on files, on the emulator, against NumPy."""

import functools
import io
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from application import Array
from command import CBGEN, assert_near, cbgen, fft, noise, refuses, run, saved

pytestmark = pytest.mark.usefixtures("workbench")

RANDOM = np.random.default_rng(1)


def kronecker(stages: list[Array]) -> Array:
    return functools.reduce(np.kron, reversed(stages))


SYLVESTER = kronecker([np.array([[1, 1], [1, -1]])] * 4)


def test_run_reads_every_form_of_file() -> None:
    x = noise(RANDOM, 2, 3, 16)
    wanted = run("fft", x)
    assert_near(wanted, fft(x), "c8", 3e-7)
    for version in (1, 0), (2, 0), (3, 0):
        for form in np.asfortranarray(x), x.astype(">c8"):
            with Path("in.npy").open("wb") as file:
                np.lib.format.write_array(file, form, version)
            cbgen("run", "fft", "in.npy", "out.npy")
            assert np.array_equal(np.load("out.npy"), wanted)
    assert run("fft", noise(RANDOM, 0, 16)).shape == (0, 16)


def test_run_promotes_as_numpy_does() -> None:
    x = RANDOM.integers(-100, 100, (6, 16))
    for dtype in "i1", ">i2", "i8", "u2", "?", "f8":
        assert_near(run("fft", x.astype(dtype)), fft(x.astype(dtype)), "c16", 1e-15)
    for dtype in "f2", ">f4":
        assert_near(run("fft", x.astype(dtype)), fft(x), "c8", 3e-7)


def test_run_takes_columns_and_frames() -> None:
    x = noise(RANDOM, 16, 6)
    assert_near(run("fft n=16 dist=1 batch=6", x), fft(x, axis=0), "c8", 3e-7)
    real = np.ascontiguousarray(x.real)
    assert_near(run("rfft n=16 dist=1 batch=6", real), np.fft.rfft(real, axis=0), "c8", 3e-7)
    signal = noise(RANDOM, 39)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 16)[::4]
    assert_near(run("fft n=16 idist=4", signal), fft(frames), "c8", 3e-7)


def test_run_knows_half_types() -> None:
    x = noise(RANDOM, 6, 16)
    pairs = x.view("f4").reshape(6, 16, 2).astype("f2")
    wanted = fft(pairs.astype("f8").view("c16")[..., 0]).view("f8").reshape(6, 16, 2)
    assert_near(run("fft", pairs), wanted, "f2", 5e-4)
    assert np.array_equal(run("fft type=f16", x), run("fft", pairs))

    bits = (x.real.copy().view("u4") >> 16).astype("u2")
    reals = (bits.astype("u4") << 16).view("f4")
    result = run("wht type=bf16", reals)
    assert_near(result, reals @ SYLVESTER, "f4", 4e-3)
    assert np.array_equal(run("wht type=bf16", bits), result.view("u4") >> 16)
    assert np.array_equal(run("wht", bits.view("V2")).view("u2"), result.view("u4") >> 16)


def test_run_gives_the_published_ntts() -> None:
    result = run("ntt modulus=17 wrap=negacyclic out=bitrev", np.arange(8, dtype="i4"))
    assert (result.dtype, list(result)) == ("u4", [6, 8, 5, 2, 13, 0, 12, 5])
    kem = run("ntt modulus=3329 root=17 wrap=negacyclic stages=7 out=bitrev", np.arange(256, dtype="u2"))
    assert [*kem[:4], *kem[-2:]] == [2429, 2845, 425, 795, 2717, 2303]

    q = 21888242871839275222246405745257275088548364400416034343698204186575808495617
    words = RANDOM.integers(0, 2**60, (4, 4), dtype="u8")
    x = [int.from_bytes(row.tobytes(), "little") for row in words]
    wanted = [sum(x[j] * pow(5, (q - 1) // 4 * j * k, q) for j in range(4)) % q for k in range(4)]
    assert [int.from_bytes(row.tobytes(), "little") for row in run("ntt modulus=bn254", words)] == wanted


def test_run_takes_signs_and_matrices() -> None:
    x, signs = RANDOM.integers(-100, 100, (3, 16)), RANDOM.choice([-1.0, 1.0], 16)
    assert_near(run("wht", x, "--signs", saved(signs, "signs.npy")), x * signs @ SYLVESTER, "i8", 0)
    stages = RANDOM.normal(size=(4, 2, 2))
    result = run("matrix", x, "--matrices", saved(stages, "m.npy"))
    assert_near(result, x @ kronecker(list(stages)).T, "f8", 1e-15)


def test_run_gives_numpys_real_transforms() -> None:
    x, half = RANDOM.normal(size=(3, 6, 9)), noise(RANDOM, 3, 6, 5)
    assert_near(run("rfft", x), np.fft.rfft(x), "c16", 1e-15)
    assert_near(run("rfft n=6x9 place=in", x.astype("f4")), np.fft.rfft2(x), "c8", 3e-7)
    assert_near(run("rfft n=8x12 ilen=6x9", x), np.fft.rfft2(x, (8, 12)), "c16", 1e-15)
    assert_near(run("rfft dir=inverse place=in", half), np.fft.irfft(half), "f4", 3e-7)
    assert_near(run("rfft n=6x9 dir=inverse", half), np.fft.irfft2(half, (6, 9)), "f4", 3e-7)
    pairs = x[0, :, :2].astype("f2")
    assert_near(run("rfft", pairs), np.fft.rfft(pairs.astype("f8")), "c8", 3e-7)
    refuses("the file is complex", "run", "rfft", saved(half), "out.npy")
    refuses("n/2+1 says 7", "run", "rfft n=12 dir=inverse", "in.npy", "out.npy")


def convolve(words: str, array: Array, taps: Array) -> Array:
    return run(f"conv {words}", array, "--filter", saved(taps, "h.npy"))


def test_run_convolves() -> None:
    x, h = RANDOM.normal(size=(3, 20)), RANDOM.normal(size=7)
    linear = np.array([np.convolve(row, h) for row in x])
    assert_near(convolve("via=rfft n=32 ilen=20 olen=26", x, h), linear, "f8", 1e-15)
    z, each = noise(RANDOM, 3, 16), noise(RANDOM, 3, 16)
    lags = np.stack([(np.roll(z, -k, 1) * each.conj()).sum(1) for k in range(16)], 1)
    assert_near(convolve("correlate=yes filter=each", z, each), lags, "c8", 5e-7)

    a, b, moduli = RANDOM.integers(0, 17, (4, 8)), RANDOM.integers(0, 17, 8), np.array([[17], [97]] * 2)
    products = np.array([[*np.convolve(row, b), 0] for row in a])
    wrapped = (products[:, :8] - products[:, 8:]) % moduli
    assert_near(convolve("via=ntt modulus=17,97 wrap=negacyclic", a, b), wrapped, "u8", 0)
    meets = np.arange(8)[:, None] | np.arange(8)
    unions = np.array([[np.outer(row, b)[meets == k].sum() for k in range(8)] for row in a])
    assert_near(convolve("via=zeta", a, b), unions, "i8", 0)


def test_run_fuses_vectors_and_power() -> None:
    signal, window, gains = RANDOM.normal(size=160).astype("f4"), np.hanning(64), noise(RANDOM, 33)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 64)[::16]
    problem = "rfft n=64 idist=16 ivector=real ovector=complex output=power"
    got = run(problem, signal, "--ivector", saved(window, "w.npy"), "--ovector", saved(gains, "g.npy"))
    assert_near(got, abs(np.fft.rfft(frames * window) * gains) ** 2, "f4", 1e-6)
    words = ("run", problem, "in.npy", "out.npy")
    refuses("--ivector FILE", *words)
    refuses("must have the shape", *words, "--ivector", "g.npy")
    refuses("the file is complex", *words, "--ivector", saved(noise(RANDOM, 64), "w.npy"))


def test_run_writes_codes_and_scales() -> None:
    x = np.zeros((2, 3, 64), "f4")
    x[..., 0] = 1.5 * 2.0 ** np.arange(6).reshape(2, 3)  # rotated, each row is 6 times a power of two
    codes = run("wht scale=2 quantize=mxfp4", x, "--scales", "scales.npy")
    scales = np.load("scales.npy")
    assert (codes.dtype, scales.dtype) == (np.uint8, np.uint8)
    assert np.array_equal(codes, np.full((2, 3, 32), 0x77))
    assert np.array_equal(scales, np.arange(126, 132).repeat(2).reshape(2, 3, 2))

    problem = "wht quantize=nvfp4,tensor-scale,tiled"
    run(problem, x, "--scales", "scales.npy", "--tensor-scale", "0.25")
    tile = np.zeros((32, 16), "u1")
    tile[:6, :4] = 0x38 + 8 * np.arange(6)[:, None]  # E4M3's 1, 2, 4 and so on
    assert np.array_equal(np.load("scales.npy"), tile.ravel())

    files = ("in.npy", "out.npy")
    refuses("add --scales FILE", "run", problem, *files)
    refuses("add --tensor-scale NUMBER", "run", problem, *files, "--scales", "scales.npy")
    refuses("--scales is for quantize=", "run", "wht", *files, "--scales", "scales.npy")


def test_run_names_what_is_wrong_with_a_filter() -> None:
    signal = saved(np.ones((3, 8), "i4"))
    refuses("add --filter", "run", "conv", signal, "out.npy")
    for problem, taps, cause in [
        ("fft", np.ones(8), "--filter is for conv"),
        ("conv", np.ones(9), "1 to n = 8 entries"),
        ("conv", np.ones((3, 8)), "filter=shared takes 1"),
        ("conv filter=each", np.ones(8), "filter=each takes 3"),
        ("conv n=3x8", np.ones(8), "needs 2 axes"),
        ("conv via=rfft", noise(RANDOM, 8), "h.npy: rfft takes real data"),
        ("conv via=ntt modulus=17 input=reduced", np.array([1, 17]), "entry 1 is not below"),
    ]:
        refuses(cause, "run", problem, signal, "out.npy", "--filter", saved(taps, "h.npy"))


def test_run_names_what_is_wrong_and_keeps_the_output() -> None:
    Path("out.npy").write_text("earlier")
    for problem, array, cause in [
        ("fft n=8", noise(RANDOM, 3, 16), "n says 8, but the file's shape (3, 16)"),
        ("fft batch=4", noise(RANDOM, 3, 16), "batch says 4"),
        ("fft n=4 stride=2 batch=1", noise(RANDOM, 16), "the strides span 7"),
        ("fft", np.float32(1), "no axis"),
        ("fft", np.array(["a"]), "dtype '<U1'"),
        ("fft", np.zeros(4, "f4,f4"), "named fields"),
        ("fft type=f16", np.array([1, 65520], "f4"), "entry 1 is 65520"),
        ("wht", noise(RANDOM, 4), "the file is complex"),
        ("wht signs=yes", np.ones(4), "--signs"),
        ("matrix", np.ones(4), "--matrices"),
        ("ntt", np.arange(4), "needs a modulus"),
        ("ntt modulus=17", np.ones(4), "needs integers"),
        ("ntt modulus=17 itype=u64 otype=u64", np.array([1, -1]), "entry 1 is -1"),
        ("ntt modulus=97,17 input=reduced", np.array([[20, 1], [1, 17]]), "entry 3 is not below"),
        ("ntt modulus=bn254", np.arange(8), "four uint64"),
    ]:
        refuses(cause, "run", problem, saved(array), "out.npy")
    whole = Path(saved(noise(RANDOM, 6, 16))).read_bytes()
    for content, cause in [
        (whole[:-1], "cut short"),
        (whole + whole, "more than one array"),
        (whole[:40], "inside its header"),
        (whole.replace(b"shape", b"shope"), "damaged"),
        (b"1,2,3\n", "not a .npy file"),
    ]:
        Path("bad.npy").write_bytes(content)
        refuses(cause, "run", "fft", "bad.npy", "out.npy")
    os.truncate("bad.npy", 2**43)
    assert "GiB of host memory" in cbgen("run", "fft", "bad.npy", "out.npy", status=1).stderr
    refuses("No such file", "run", "fft", "absent.npy", "out.npy")
    refuses("cannot write", "run", "fft", "in.npy", "absent/out.npy")
    assert Path("out.npy").read_text() == "earlier"


def test_run_writes_to_the_standard_output() -> None:
    x, log = noise(RANDOM, 8), Path("log")
    for name in ("-", "/dev/stdout"):
        log.write_bytes(b"before")
        with log.open("ab") as stream:
            subprocess.run([CBGEN, "run", "fft", saved(x), name], stdout=stream, check=True)
        assert log.read_bytes().startswith(b"before") and not Path("-").exists()
        assert_near(np.load(io.BytesIO(log.read_bytes()[6:])), fft(x), "c8", 1e-6)


def test_run_takes_any_integer_for_its_residue() -> None:
    q = 998244353
    assert run(f"ntt modulus={q}", np.array([-1, 0, 0, 0])).tolist() == [q - 1] * 4
    assert run(f"ntt modulus={q}", np.array([2**64 - 1, 0], "u8")).tolist() == [(2**64 - 1) % q] * 2
    product = run(
        f"conv via=ntt modulus={q}",
        np.array([1, 1, 0, 0], "u4"),
        "--filter",
        saved(np.array([-1, -1], "i1"), "h.npy"),
    )
    assert product.tolist() == [q - 1, q - 2, q - 1, 0]


def test_a_failed_write_leaves_the_earlier_file() -> None:
    earlier = run("fft", noise(RANDOM, 2**14, 16))
    names = sorted(Path().iterdir())
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2**20, 2**20))
    assert "too large" in cbgen("run", "fft", "in.npy", "out.npy", status=1, prepare=limit).stderr
    assert np.array_equal(np.load("out.npy"), earlier)
    assert sorted(Path().iterdir()) == names
