"""The commands from end to end on the emulator, against NumPy."""

import csv
import functools
import io
import json
import os
import resource
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from application import BUILD, ROOT, Array

pytestmark = pytest.mark.usefixtures("workbench")

CBGEN = str(BUILD / "tools/cbgen/cbgen")
RANDOM = np.random.default_rng(1)


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    monkeypatch.setenv("CBGEN_DEVICE", "host")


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


def noise(*shape: int) -> Array:
    return (RANDOM.normal(size=shape) + 1j * RANDOM.normal(size=shape)).astype("c8")


def fft(array: Array, axis: int = -1) -> Array:
    return np.fft.fft(array.astype("c16"), axis=axis)


def kronecker(stages: list[Array]) -> Array:
    return functools.reduce(np.kron, reversed(stages))


SYLVESTER = kronecker([np.array([[1, 1], [1, -1]])] * 4)


def test_run_reads_every_form_of_file() -> None:
    x = noise(2, 3, 16)
    wanted = run("fft", x)
    assert_near(wanted, fft(x), "c8", 3e-7)
    for version in (1, 0), (2, 0), (3, 0):
        for form in np.asfortranarray(x), x.astype(">c8"):
            with Path("in.npy").open("wb") as file:
                np.lib.format.write_array(file, form, version)
            cbgen("run", "fft", "in.npy", "out.npy")
            assert np.array_equal(np.load("out.npy"), wanted)
    assert run("fft", noise(0, 16)).shape == (0, 16)


def test_run_promotes_as_numpy_does() -> None:
    x = RANDOM.integers(-100, 100, (6, 16))
    for dtype in "i1", ">i2", "i8", "u2", "?", "f8":
        assert_near(run("fft", x.astype(dtype)), fft(x.astype(dtype)), "c16", 1e-15)
    for dtype in "f2", ">f4":
        assert_near(run("fft", x.astype(dtype)), fft(x), "c8", 3e-7)


def test_run_takes_columns_and_frames() -> None:
    x = noise(16, 6)
    assert_near(run("fft n=16 dist=1 batch=6", x), fft(x, axis=0), "c8", 3e-7)
    real = np.ascontiguousarray(x.real)
    assert_near(run("rfft n=16 dist=1 batch=6", real), np.fft.rfft(real, axis=0), "c8", 3e-7)
    signal = noise(39)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 16)[::4]
    assert_near(run("fft n=16 idist=4", signal), fft(frames), "c8", 3e-7)


def test_run_knows_half_types() -> None:
    x = noise(6, 16)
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
    x, half = RANDOM.normal(size=(3, 6, 9)), noise(3, 6, 5)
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
    z, each = noise(3, 16), noise(3, 16)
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
    signal, window, gains = RANDOM.normal(size=160).astype("f4"), np.hanning(64), noise(33)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 64)[::16]
    problem = "rfft n=64 idist=16 ivector=real ovector=complex output=power"
    got = run(problem, signal, "--ivector", saved(window, "w.npy"), "--ovector", saved(gains, "g.npy"))
    assert_near(got, abs(np.fft.rfft(frames * window) * gains) ** 2, "f4", 1e-6)
    words = ("run", problem, "in.npy", "out.npy")
    refuses("--ivector FILE", *words)
    refuses("must have the shape", *words, "--ivector", "g.npy")
    refuses("the file is complex", *words, "--ivector", saved(noise(64), "w.npy"))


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


def test_verify_checks_every_format() -> None:
    problems = (
        "quantize=nvfp4,tensor-scale,tiled",
        "quantize=mxfp8,rounding:even,through:bf16 signs=yes",
        "quantize=fp8,rounding:rceil,group:16",
        "quantize=int8 scale=0.3",
        "quantize=int4,clip:0.9",
    )
    lines = cbgen("verify", "--align", "element", *(f"wht n=64 {problem}" for problem in problems)).stdout
    assert (lines.count("\nok "), lines.count(" exact ")) == (5, 4)


def test_only_some_commands_take_the_callers_steps() -> None:
    problem = "fft n=160 load=mine"
    refuses("cannot know", "verify", problem)
    refuses("cannot know", "run", problem, saved(noise(160)), "out.npy")
    for command in ("explain", "bench", "tune"):
        refuses("--source FILE", command, problem)
    Path("mine.cu").write_text("// my text\n")
    assert (
        '#line 1 "mine.cu"\n// my text' in cbgen("explain", problem, "--source", "mine.cu", "--cuda").stdout
    )


def test_the_callers_steps_are_timed_and_tuned() -> None:
    Path("mine.cu").write_text("""
        struct Args { unsigned last; };
        __device__ float2 mine(const Args &a, const float2 *in, unsigned long long t, unsigned i)
        {
            if (a.last != 15) __builtin_trap();
            return in[t * 16 + a.last - i];
        }""")
    Path("args").write_bytes((15).to_bytes(4, "little"))
    words = ("fft n=16 load=mine batch=3", "--source", "mine.cu", "--arguments", "args")
    assert "timed" in cbgen("bench", *words).stdout
    cbgen("tune", *words, "--points", "2", "-o", "mine.tuned")
    assert "load=mine" in Path("mine.tuned").read_text()
    refuses("no problem has", "bench", "fft n=16", "--arguments", "args")
    Path("args").write_bytes(bytes(129))
    refuses("128", "bench", *words)


def test_run_names_what_is_wrong_with_a_filter() -> None:
    signal = saved(np.ones((3, 8), "i4"))
    refuses("add --filter", "run", "conv", signal, "out.npy")
    for problem, taps, cause in [
        ("fft", np.ones(8), "--filter is for conv"),
        ("conv", np.ones(9), "1 to n = 8 entries"),
        ("conv", np.ones((3, 8)), "filter=shared takes 1"),
        ("conv filter=each", np.ones(8), "filter=each takes 3"),
        ("conv n=3x8", np.ones(8), "needs 2 axes"),
        ("conv via=rfft", noise(8), "h.npy: rfft takes real data"),
        ("conv via=ntt modulus=17 input=reduced", np.array([1, 17]), "entry 1 is not below"),
    ]:
        refuses(cause, "run", problem, signal, "out.npy", "--filter", saved(taps, "h.npy"))


def test_run_names_what_is_wrong_and_keeps_the_output() -> None:
    Path("out.npy").write_text("earlier")
    for problem, array, cause in [
        ("fft n=8", noise(3, 16), "n says 8, but the file's shape (3, 16)"),
        ("fft batch=4", noise(3, 16), "batch says 4"),
        ("fft n=4 stride=2 batch=1", noise(16), "the strides span 7"),
        ("fft", np.float32(1), "no axis"),
        ("fft", np.array(["a"]), "dtype '<U1'"),
        ("fft", np.zeros(4, "f4,f4"), "named fields"),
        ("fft type=f16", np.array([1, 65520], "f4"), "entry 1 is 65520"),
        ("wht", noise(4), "the file is complex"),
        ("wht signs=yes", np.ones(4), "--signs"),
        ("matrix", np.ones(4), "--matrices"),
        ("ntt", np.arange(4), "needs a modulus"),
        ("ntt modulus=17", np.ones(4), "needs integers"),
        ("ntt modulus=17 itype=u64 otype=u64", np.array([1, -1]), "entry 1 is -1"),
        ("ntt modulus=97,17 input=reduced", np.array([[20, 1], [1, 17]]), "entry 3 is not below"),
        ("ntt modulus=bn254", np.arange(8), "four uint64"),
    ]:
        refuses(cause, "run", problem, saved(array), "out.npy")
    whole = Path(saved(noise(6, 16))).read_bytes()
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


def test_no_command_replaces_an_input_or_a_file_that_it_did_not_name() -> None:
    step = (
        "struct A {}; __device__ float2 gain(const A &, const float2 *x, long t, unsigned i) { return x[i]; }"
    )
    files = {"welch.cu": step, "mine.h": "int f(void);\n", "p.txt": "fft n=8\n", "p.cbd": "fft n=8\n"}
    files |= {"s": "suite version=1\ngroup name=a\nfft n=8\n", "t": "tuned version=1\nend\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    Path("link").symlink_to("p.txt")
    signal = Path(saved(noise(8))).read_bytes()
    emit, both = ("emit", "--arch", "sm_90", "-o", "."), "both an input and an output"
    refuses(both, *emit, "fft n=8 load=gain", "--source", "welch.cu", "--name", "welch")
    refuses("did not write it", *emit, "fft n=8", "--name", "mine")
    refuses(both, *emit, "p.cbd", "--depfile", "p.cbd")
    refuses(both, "pack", "--from", "p.txt", "--arch", "host", "-o", "link")
    refuses(both, "tune", "--suite", "s", "--csv", "s")
    refuses(both, "tune", "--suite", "s", "-o", "s")
    refuses(both, "tune", "fft n=8", "-o", "t", "--csv", "t")
    refuses(both, "run", "fft", "in.npy", "in.npy")
    refuses(both, "run", "conv", saved(noise(8), "x.npy"), "in.npy", "--filter", "in.npy")
    assert {name: Path(name).read_text() for name in files} == files
    assert Path("in.npy").read_bytes() == signal
    assert {path.name for path in Path().iterdir()} == {*files, "link", "in.npy", "x.npy"}
    for problem in ("fft n=8", "fft n=16"):
        cbgen(*emit, problem, "--name", "ours")


def test_run_writes_to_the_standard_output() -> None:
    x, log = noise(8), Path("log")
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


def test_every_architecture_can_be_named() -> None:
    names = "sm_70,sm_72,sm_75,sm_80,sm_86,sm_87,sm_88,sm_89,sm_90a,sm_100,sm_101,sm_103,sm_110,sm_120,sm_121"
    cbgen("emit", "fft n=8", "--arch", names, "-o", ".", "--name", "all")
    assert Path("all.cu").read_text().count("const cb_emitted_recipe cb_recipes_sm") == 15
    for flags, cluster in (((), 16), (("--portable",), 8)):
        cbgen("emit", "fft n=8192 batch=1", "--arch", "sm_90", "-o", ".", "--name", "one", *flags)
        launch = next(line for line in Path("one.cu").read_text().splitlines() if '{"one_' in line)
        assert (int(launch.split(",")[3]) > 8) == (cluster > 8)
    assert "sm_90" in cbgen("explain", "fft n=8", "--arch", "native").stdout


def test_a_failed_write_leaves_the_earlier_file() -> None:
    earlier = run("fft", noise(2**14, 16))
    names = sorted(Path().iterdir())
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2**20, 2**20))
    assert "too large" in cbgen("run", "fft", "in.npy", "out.npy", status=1, prepare=limit).stderr
    assert np.array_equal(np.load("out.npy"), earlier)
    assert sorted(Path().iterdir()) == names


def test_explain_prints_a_descriptor_that_verifies() -> None:
    text = cbgen("explain", "fft n=256 batch=3; pass Us=4").stdout
    Path("a.cbd").write_text(text)
    assert cbgen("explain", "a.cbd", "--arch", "sm_90").stdout.splitlines()[:3] == text.splitlines()[:3]
    assert text.startswith("descriptor version=1\n")
    Path("a.list").write_text(text + text.replace("batch=3", "batch=3 dir=inverse"))
    cbgen("pack", "--from", "a.list", "--arch", "host", "-o", "a.pack")
    assert "ok " in cbgen("verify", "fft n=256 batch=3 dir=inverse", "--pack", "a.pack").stdout
    result, error, _, batch, name = cbgen("verify", "a.cbd").stdout.splitlines()[-1].split()
    assert (result, batch, name) == ("ok", "3", "a.cbd")
    assert 0.1 < float(error) < 1
    assert "__global__" in cbgen("explain", "a.cbd", "--cuda").stdout
    Path("a.cbd").write_text("fft n=8\n\npass Uss=3\n")
    refuses("a.cbd:3", "explain", "a.cbd")


def test_files_from_windows_work_or_are_refused_with_the_cause() -> None:
    x = noise(6, 16)
    profile = (ROOT / "descriptors/profiles/sm_80.profile").read_text()
    for text, words in [
        ("descriptor version=1\nfft\n", ["run", "./text", saved(x), "out.npy"]),
        ("suite version=1\nfft n=16 batch=6\n", ["verify", "--suite", "./text"]),
        ("fft n=16 batch=6\n", ["pack", "--from", "./text", "--arch", "host", "-o", "a.pack"]),
        (profile, ["explain", "fft n=8 batch=1", "--arch", "./text"]),
        ("// mine\n", ["explain", "fft n=8 batch=1 load=mine", "--cuda", "--source", "./text"]),
    ]:
        Path("text").write_text(text, encoding="utf-8-sig", newline="\r\n")
        assert "\ufeff" not in cbgen(*words).stdout
        for encoding in "utf-16", "utf-16-le", "utf-16-be", "utf-32":
            Path("text").write_text(text, encoding=encoding)
            refuses("./text is UTF-16", *words)
    assert_near(np.load("out.npy"), fft(x), "c8", 3e-7)


def test_verify_goes_on_after_a_failure() -> None:
    done = cbgen("verify", "ntt n=8 modulus=33", "fft n=16 batch=6", "--align", "element", status=2)
    assert "modulus=33" in done.stderr
    assert "1 passed, 0 wrong, 1 did not run" in done.stdout
    # f16 cannot hold the sum of 65,536 ones.
    done = cbgen("verify", "wht n=16 type=f16 scale=4096 batch=1", "--values", "extreme", status=1)
    assert "output 0 of transform 0 is inf, not 65536" in done.stdout


def test_verify_outlives_a_case_that_takes_too_long() -> None:
    Path("a.suite").write_text(
        "suite version=1\nwht n=16 type=f16 scale=4096 batch=1; trial batch=2^24\nfft n=16 batch=6"
    )
    done = cbgen("verify", "--suite", "a.suite", "--limit", "1", status=1)
    assert "no result within 1 s" in done.stderr
    assert "1 passed, 0 wrong, 1 did not run" in done.stdout


def test_a_pack_serves_in_place_of_the_compiler() -> None:
    x = noise(6, 16)
    cbgen("pack", "fft n=16 batch=6", "--arch", "host", "-o", "a.pack")
    assert_near(run("fft", x, "--pack", "a.pack"), fft(x), "c8", 3e-7)
    assert " pack " in cbgen("bench", "fft n=16", "--pack", "a.pack", "--batch", "3").stdout
    assert "fft n=16" in cbgen("verify", "fft n=32", "--pack", "a.pack", status=1).stderr
    assert "another mapping" in cbgen("verify", "fft n=16; pass Us=7", "--pack", "a.pack", status=2).stderr
    assert "ok " in cbgen("verify", "fft n=16; pass Rs=global", "--pack", "a.pack").stdout


def test_bench_reports_a_suite() -> None:
    Path("a.suite").write_text(
        "suite version=1\ngroup name=a\nfft n=16 batch=6; target copies=1e9 peer=other stated=2\n"
        "fft n=16 batch=6; target copies=0.01\nntt n=8 modulus=17,33\ngroup name=b\nfft n=2^30\n"
    )
    done = cbgen("bench", "--suite", "a.suite", "--group", "a", "--csv", "--model", status=2)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["result"] for row in rows] == ["met", "missed", "ERROR"]
    assert (rows[0]["origin"], rows[0]["peer"], rows[2]["problem"]) == (
        "model",
        "other",
        "ntt n=8 modulus=17,33",
    )
    assert float(rows[0]["copies"]) > 1
    with mock.patch.dict(os.environ, TMPDIR=str(Path.cwd())):
        [row] = csv.DictReader(io.StringIO(cbgen("bench", "fft n=16 batch=6", "--latency", "--csv").stdout))
    assert float(row["cold_plan_ms"]) > float(row["plan_ms"]) > 0
    assert list(Path().iterdir()) == [Path("a.suite")]


def test_figures_become_tables() -> None:
    Path("a.suite").write_text(
        "suite version=1\ngroup name=families\nfft n=4 family=baseline\n"
        "fft n=4 family=compact-stage out=bitrev\nwht n=4 family=baseline\n"
        "group name=units\nfft n=16\nzeta n=16 type=u32\nfft n=16; pass F=cufftdx\n"
    )
    with mock.patch.dict(os.environ, CBGEN_MATHDX=str(Path.cwd())):
        done = cbgen("bench", "--suite", "a.suite", "--csv", "--batch", "6")
        refuses("no MathDx", "bench", "fft n=16; pass F=cufftdx")
    assert "skipped fft n=16; pass F=cufftdx" in done.stderr
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert 1e-8 < float(rows[3]["relative_error"]) < 2 * 2**-24 * 2
    Path("a.csv").write_text(done.stdout)
    script = [sys.executable, str(ROOT / "tools/scripts/tables.py")]
    lines = subprocess.check_output([*script, "a.csv"], text=True).splitlines()
    cells = {row[1]: row[2:-1] for line in lines if len(row := [c.strip() for c in line.split("|")]) > 1}
    times = [f"{float(row['time_us']):.1f}" for row in rows[:3]]
    assert cells["Time, µs"] == ["baseline", "compact-stage"]
    assert (cells["`fft n=4`"], cells["`wht n=4`"]) == (times[:2], [times[2], ""])
    assert cells["`zeta n=16 type=u32`"][-1] == "exact"
    assert "skipped" in cells["`fft n=16; pass F=cufftdx`"]
    refused = subprocess.run([*script, "a.suite"], capture_output=True, text=True, check=False)
    assert (refused.returncode, "is not the output" in refused.stderr) == (2, True)


def test_every_family_has_an_example_that_verifies() -> None:
    examples = sorted((ROOT / "descriptors/examples").glob("*.cbd"))
    for family in (ROOT / "descriptors/families").iterdir():
        assert any(example.name.startswith(family.stem) for example in examples), family
    assert f"{len(examples)} passed" in cbgen("verify", *map(str, examples)).stdout


def words_of(field: str) -> list[str]:
    return (
        cbgen("explain", f"fft n=8; pass {field}=?", status=2).stderr.split("one of ")[1].strip().split(", ")
    )


def test_list_shows_the_whole_space() -> None:
    with mock.patch.dict(os.environ, CBGEN_MATHDX=str(Path.cwd())):
        text, matrix = cbgen("list").stdout, json.loads(cbgen("list", "--json").stdout)
    assert "cufftdx is absent" in text
    assert (matrix["version"], matrix["optional"]) == (1, {"cufftdx": "absent"})
    tables = [table for name, table in matrix.items() if name not in {"version", "arch", "optional"}]
    for table, printed in zip(tables, text.split("\n\n")[1:], strict=True):
        rows = {line[:24].strip(): line[24:].split() for line in printed.splitlines()[1:]}
        assert rows == {
            name: ["yes" if mark else "-" for mark in row.values()] for name, row in table.items()
        }

    assert [op for op, mark in matrix["types"]["f32"].items() if not mark] == ["ntt", "lde", "circle"]
    assert [op for op, mark in matrix["units"]["mma"].items() if mark] == ["fft", "wht"]
    assert [op for op, mark in matrix["shapes"]["real data (rfft)"].items() if mark] == ["fft"]
    assert [op for op, mark in matrix["shapes"]["convolution (conv)"].items() if mark] == [
        "fft",
        "ntt",
        "wht",
        "zeta",
    ]
    assert not matrix["architectures"]["Rs=cluster"]["sm_80"]
    assert set(matrix["families"]) == {path.stem for path in (ROOT / "descriptors/families").iterdir()}
    assert set(matrix["handoffs"]) == {
        f"{f}={word}" for f in ("Hs", "Rs", "Rd", "Rb") for word in words_of(f)
    }
    assert {*matrix["units"], *matrix["twiddles and products"], "entries", "regs", "spread"} == set(
        words_of("F")
    )
    unusable = {name for table in tables for name, row in table.items() if not any(row.values())}
    assert unusable == {"cufftdx"}


def test_cache_tells_the_truth() -> None:
    cbgen("explain", "fft n=8", cache="private")
    assert "entries  0" not in cbgen("cache", cache="private").stdout
    cbgen("cache", "clear", cache="private")
    assert "entries  0" in cbgen("cache", cache="private").stdout


def test_usage_is_explained() -> None:
    overview = cbgen("--help").stdout
    names = [line.split()[0] for line in overview.split("Commands:\n")[1].split("\n\n")[0].splitlines()]
    assert {"run", "explain", "verify", "bench", "list", "cache"} <= set(names)
    for name in names:
        assert shlex.split(cbgen(name, "--help").stdout.split("Example:")[1])[:2] == ["cbgen", name]
    refuses("did you mean verify", "verfy")
    refuses("did you mean --batch", "verify", "--bach", "3")
    refuses("given twice", "verify", "--batch=3", "--batch", "3")
    refuses("needs a value", "verify", "--batch")
    refuses("in quotes", "verify", "fft", "n=8")
    refuses("too few", "run", "fft")
    refuses("No such file", "explain", "absent.cbd")
    refuses("PROBLEM or --suite", "bench")
    with Path("/dev/full").open("w") as full:
        assert (
            subprocess.run([CBGEN, "--help"], stdout=full, stderr=subprocess.PIPE, check=False).returncode
            == 1
        )
