"""What cuFFT's manual promises beside the numbers: results of bad calls, work areas, streams and graphs."""

import ctypes
import mmap
import re
import shutil
import subprocess
from ctypes import byref, c_int, c_longlong, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from .support import (
    EXEC_FAILED,
    FOLDER,
    FORWARD,
    INVALID_PLAN,
    INVALID_SIZE,
    INVALID_TYPE,
    INVALID_VALUE,
    INVERSE,
    NO_WORKSPACE,
    NOT_SUPPORTED,
    ON_GPU,
    OURS,
    REAL,
    SETUP_FAILED,
    TYPES,
    Memory,
    created,
    error,
    needs_gpu,
    noise,
)

C2C = TYPES["C2C"]
SIZE = byref(c_size_t())


def many(library, handle, n, rank=None, embeds=(None, None), stride=1):
    n, *embeds = (values and (c_int * len(values))(*values) for values in (n, *embeds))
    rank = len(n) if rank is None else rank
    return library.cufftMakePlanMany(
        handle, rank, n, embeds[0], stride, 24, embeds[1], stride, 24, C2C, 1, SIZE
    )


def planned(library, handle, n=8, batch=1):
    assert library.cufftMakePlan1d(handle, n, C2C, batch, SIZE) == 0
    return handle


def destroyed(library, handle):
    assert library.cufftDestroy(handle) == 0
    return handle


def mixed(library, handle):
    one = c_longlong(1)
    return library.cufftXtMakePlanMany(
        handle, 1, byref(c_longlong(8)), None, one, one, 4, None, one, one, 5, one, SIZE, 4
    )


BAD_CALLS = {
    "no place for a handle": (INVALID_VALUE, lambda c, h, x: c.cufftCreate(None)),
    "length 0": (INVALID_SIZE, lambda c, h, x: c.cufftMakePlan1d(h, 0, C2C, 1, SIZE)),
    "a negative length": (INVALID_SIZE, lambda c, h, x: c.cufftMakePlan2d(h, 4, -4, C2C, SIZE)),
    "batch 0": (INVALID_SIZE, lambda c, h, x: c.cufftMakePlan1d(h, 8, C2C, 0, SIZE)),
    "an unknown type": (INVALID_TYPE, lambda c, h, x: c.cufftMakePlan1d(h, 8, 1, 1, SIZE)),
    "two precisions": (INVALID_TYPE, lambda c, h, x: mixed(c, h)),
    "rank 0": (INVALID_VALUE, lambda c, h, x: many(c, h, [8], 0)),
    "rank 4": (INVALID_VALUE, lambda c, h, x: many(c, h, [2, 2, 2, 2])),
    "no output embedding": (INVALID_VALUE, lambda c, h, x: many(c, h, [8], embeds=([8], None), stride=3)),
    "no input embedding": (INVALID_VALUE, lambda c, h, x: many(c, h, [8], embeds=(None, [8]), stride=3)),
    "an estimate of length 0": (INVALID_SIZE, lambda c, h, x: c.cufftEstimate1d(0, C2C, 1, SIZE)),
    "planning twice": (INVALID_PLAN, lambda c, h, x: c.cufftMakePlan1d(planned(c, h), 8, C2C, 1, SIZE)),
    "the size of no plan": (INVALID_PLAN, lambda c, h, x: c.cufftGetSize(h, SIZE)),
    "running no plan": (INVALID_PLAN, lambda c, h, x: c.cufftExecC2C(h, x, x, FORWARD)),
    "an unknown handle": (INVALID_PLAN, lambda c, h, x: c.cufftExecC2C(12345, x, x, FORWARD)),
    "a destroyed handle": (INVALID_PLAN, lambda c, h, x: c.cufftSetStream(destroyed(c, h), None)),
    "another type's call": (EXEC_FAILED, lambda c, h, x: c.cufftExecZ2Z(planned(c, h), x, x, FORWARD)),
    "no input": (INVALID_VALUE, lambda c, h, x: c.cufftExecC2C(planned(c, h), None, x, FORWARD)),
    "direction 0": (INVALID_VALUE, lambda c, h, x: c.cufftExecC2C(planned(c, h), x, x, 0)),
    "misaligned data": (
        INVALID_VALUE,
        lambda c, h, x: c.cufftExecC2C(
            planned(c, h), c_void_p(x.value + 4), c_void_p(x.value + 128), FORWARD
        ),
    ),
}
# cuFFT accepts these, the last only at times. The second then faults on the GPU.
UNCHECKED = ("a negative length", "no input", "another type's call")


@pytest.fixture(params=["ours", "cuFFT"])
def library(request):
    """The real cuFFT checks the tests' reading of its manual."""
    return OURS if request.param == "ours" else REAL or pytest.skip("needs a GPU and cuFFT")


@pytest.mark.parametrize("name", BAD_CALLS)
def test_bad_call(library, name):
    if library is REAL and name in UNCHECKED:
        pytest.skip("cuFFT does not check this")
    result, call = BAD_CALLS[name]
    data = Memory(noise(32))
    with created(library) as handle:
        assert call(library, handle, data.pointer) == result
    assert np.array_equal(data.get(), noise(32))


def test_without_cufft_the_rest_is_not_supported():
    with created() as handle:
        assert OURS.cufftXtSetGPUs(handle, 2, (c_int * 2)(0, 1)) == NOT_SUPPORTED
        assert OURS.cufftXtSetJITCallback(handle, b"f", b"code", c_size_t(4), 0, None) == NOT_SUPPORTED
        assert OURS.cufftMakePlan3d(handle, 4096, 2048, 2048, C2C, SIZE) == NOT_SUPPORTED
        assert many(OURS, handle, [8], embeds=([8], [8]), stride=-1) == NOT_SUPPORTED
        assert OURS.cufftXtSetCallback(planned(OURS, handle), None, 0, None) == NOT_SUPPORTED


def look_ups():
    counts = (c_uint64 * 3)(24)
    assert OURS.cb_cache_count(counts) == 0
    return counts[1] + counts[2]


def test_only_the_variants_that_run_are_made():
    x, y, start = Memory(noise(8)), Memory(noise(8)), look_ups()
    with created() as handle:
        planned(OURS, handle)
        assert look_ups() == start
        for direction, out, is_new in [(FORWARD, y, True), (FORWARD, y, False), (INVERSE, x, True)]:
            before = look_ups()
            assert OURS.cufftExecC2C(handle, x.pointer, out.pointer, direction) == 0
            assert (look_ups() > before) == is_new
        assert error(y.get(), np.fft.fft(noise(8))) < 1e-6
        assert error(x.get(), 8 * np.fft.ifft(noise(8))) < 1e-6


@pytest.mark.parametrize(("planning", "result"), [("instant", 0), ("wait", 0), ("soon", SETUP_FAILED)])
def test_planning_follows_the_environment(monkeypatch, planning, result):
    monkeypatch.setenv("CBGEN_PLANNING", planning)
    x, y = Memory(noise(8)), Memory(noise(8))
    with created() as handle:
        assert OURS.cufftMakePlan1d(handle, 8, C2C, 1, SIZE) == result
        if not result:
            assert OURS.cufftExecC2C(handle, x.pointer, y.pointer, FORWARD) == 0
            assert error(y.get(), np.fft.fft(noise(8))) < 1e-6


def test_a_work_area_is_needed_used_and_not_overrun():
    n, sizes = 2**18, [c_size_t() for _ in range(4)]
    x = Memory(noise(n))
    with created() as handle:
        assert OURS.cufftEstimate1d(n, C2C, 1, byref(sizes[0])) == 0
        assert OURS.cufftGetSize1d(handle, n, C2C, 1, byref(sizes[1])) == 0
        assert OURS.cufftSetAutoAllocation(handle, 0) == 0
        assert OURS.cufftMakePlan1d(handle, n, C2C, 1, byref(sizes[2])) == 0
        assert OURS.cufftGetSize(handle, byref(sizes[3])) == 0
        (size,) = {size.value for size in sizes}
        assert OURS.cufftExecC2C(handle, x.pointer, x.pointer, FORWARD) == NO_WORKSPACE
        area = Memory(np.full(size + 16, 7, np.uint8))
        assert OURS.cufftSetWorkArea(handle, area.at(8)) == 0
        assert OURS.cufftExecC2C(handle, x.pointer, x.pointer, FORWARD) == 0
        assert error(x.get(), np.fft.fft(noise(n))) < 1e-6
    after = area.get()
    assert (after != 7).any() and (after[:8] == 7).all() and (after[-8:] == 7).all()


@needs_gpu
@pytest.mark.parametrize("n", [1000, 2**20, 100003])
def test_a_first_execution_can_be_captured(n):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, stream, graph, ready = (c_void_p() for _ in range(4))
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuStreamCreate(byref(stream), 1) == 0
    x, y = Memory(0 * noise(3, n)), Memory(0 * noise(3, n))
    with created() as handle:
        assert OURS.cufftSetStream(planned(OURS, handle, n, 3), stream) == 0
        assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
        assert OURS.cufftExecC2C(handle, x.pointer, y.pointer, FORWARD) == 0
        assert cuda.cuStreamEndCapture(stream, byref(graph)) == 0
        assert cuda.cuGraphInstantiateWithFlags(byref(ready), graph, c_uint64(0)) == 0
        for scale in (1, 2):
            x.put(scale * noise(3, n))
            assert cuda.cuGraphLaunch(ready, stream) == cuda.cuStreamSynchronize(stream) == 0
            assert error(y.get(), scale * np.fft.fft(noise(3, n))) < 2e-6
        assert cuda.cuGraphExecDestroy(ready) == cuda.cuGraphDestroy(graph) == 0
    assert cuda.cuStreamDestroy_v2(stream) == 0


def exports(major):
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", FOLDER / f"libcufft.so.{major}"], text=True
    )
    return set(re.findall(r" T (\w*cufft\w+)@@" + re.escape(f"libcufft.so.{major}"), listing))


@pytest.mark.parametrize("major", [11, 12])
def test_each_release_has_its_soname_and_symbol_version(major):
    library, version = FOLDER / f"libcufft.so.{major}", c_int()
    assert f"soname: [libcufft.so.{major}]" in subprocess.check_output(["readelf", "-d", library], text=True)
    assert {"cufftPlanMany", "cufftXtExec", "cufftXtSetGPUs"} <= exports(major)
    assert ctypes.CDLL(str(library)).cufftGetVersion(byref(version)) == 0
    assert version.value // 1000 == major


def test_it_has_all_that_the_toolkit_declares():
    folder = Path(shutil.which("nvcc") or "/").resolve().parent.parent / "include"
    if not (folder / "cufftXt.h").exists():
        pytest.skip("needs cuFFT's headers")
    text = (folder / "cufft.h").read_text() + (folder / "cufftXt.h").read_text()
    declared = set(re.findall(r"^cufftResult CUFFTAPI (\w+)", text, re.MULTILINE))
    assert len(declared) > 40 and declared <= exports(re.findall(r"CUFFT_VER_MAJOR (\d+)", text)[0])


@pytest.mark.skipif(ON_GPU, reason="needs the emulator, whose memory may be sparse")
def test_distances_beyond_32_bits():
    distance, one, n = 2**32 + 2, c_longlong(1), byref(c_longlong(8))
    no_reserve = 0x4000
    x = np.frombuffer(mmap.mmap(-1, 4 * (distance + 8), mmap.MAP_PRIVATE | no_reserve), np.float32)
    x[:8], x[distance:] = rows = noise(2, 8).real
    y = Memory(noise(2, 5))
    with created() as handle:
        sides = n, one, c_longlong(distance), n, one, c_longlong(5)
        assert OURS.cufftMakePlanMany64(handle, 1, n, *sides, TYPES["R2C"], c_longlong(2), SIZE) == 0
        assert OURS.cufftExecR2C(handle, x.ctypes, y.pointer) == 0
    assert error(y.get(), np.fft.rfft(rows)) < 1e-6
