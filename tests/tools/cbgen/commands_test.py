"""The other commands from end to end on the emulator, and the rules that all of them follow."""

import csv
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from application import ROOT
from command import CBGEN, assert_near, cbgen, fft, noise, refuses, run, saved

pytestmark = pytest.mark.usefixtures("workbench")

RANDOM = np.random.default_rng(1)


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
    refuses("cannot know", "run", problem, saved(noise(RANDOM, 160)), "out.npy")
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


def test_no_command_replaces_an_input_or_a_file_that_it_did_not_name() -> None:
    step = (
        "struct A {}; __device__ float2 gain(const A &, const float2 *x, long t, unsigned i) { return x[i]; }"
    )
    files = {"welch.cu": step, "mine.h": "int f(void);\n", "p.txt": "fft n=8\n", "p.cbd": "fft n=8\n"}
    files |= {"s": "suite version=1\ngroup name=a\nfft n=8\n", "t": "tuned version=1\nend\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    Path("link").symlink_to("p.txt")
    signal = Path(saved(noise(RANDOM, 8))).read_bytes()
    emit, both = ("emit", "--arch", "sm_90", "-o", "."), "both an input and an output"
    refuses(both, *emit, "fft n=8 load=gain", "--source", "welch.cu", "--name", "welch")
    refuses("did not write it", *emit, "fft n=8", "--name", "mine")
    refuses(both, *emit, "p.cbd", "--depfile", "p.cbd")
    refuses(both, "pack", "--from", "p.txt", "--arch", "host", "-o", "link")
    refuses(both, "tune", "--suite", "s", "--csv", "s")
    refuses(both, "tune", "--suite", "s", "-o", "s")
    refuses(both, "tune", "fft n=8", "-o", "t", "--csv", "t")
    refuses(both, "run", "fft", "in.npy", "in.npy")
    refuses(both, "run", "conv", saved(noise(RANDOM, 8), "x.npy"), "in.npy", "--filter", "in.npy")
    assert {name: Path(name).read_text() for name in files} == files
    assert Path("in.npy").read_bytes() == signal
    assert {path.name for path in Path().iterdir()} == {*files, "link", "in.npy", "x.npy"}
    for problem in ("fft n=8", "fft n=16"):
        cbgen(*emit, problem, "--name", "ours")


def test_every_architecture_can_be_named() -> None:
    names = "sm_70,sm_72,sm_75,sm_80,sm_86,sm_87,sm_88,sm_89,sm_90a,sm_100,sm_101,sm_103,sm_110,sm_120,sm_121"
    cbgen("emit", "fft n=8", "--arch", names, "-o", ".", "--name", "all")
    assert Path("all.cu").read_text().count("const cb_emitted_recipe cb_recipes_sm") == 15
    for flags, cluster in (((), 16), (("--portable",), 8)):
        cbgen("emit", "fft n=8192 batch=1", "--arch", "sm_90", "-o", ".", "--name", "one", *flags)
        launch = next(line for line in Path("one.cu").read_text().splitlines() if '{"one_' in line)
        assert (int(launch.split(",")[3]) > 8) == (cluster > 8)
    assert "sm_90" in cbgen("explain", "fft n=8", "--arch", "native").stdout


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
    x = noise(RANDOM, 6, 16)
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
    x = noise(RANDOM, 6, 16)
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
