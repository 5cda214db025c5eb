"""Fixtures of all tests in Python, and a report in TAP for Meson."""

import os
from collections import Counter

import numpy as np
import pytest

REPORTS = []


@pytest.fixture(autouse=True, scope="session")
def own_folders(tmp_path_factory):
    """Keep away from the user's cache and tuned mappings."""
    os.environ["CBGEN_CACHE"] = os.environ.get("CBGEN_TEST_CACHE") or str(tmp_path_factory.mktemp("cache"))
    os.environ["CBGEN_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture
def workbench(request, tmp_path, monkeypatch):
    """For the tests of a program: an empty folder, a device, and a new RANDOM."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CBGEN_DEVICE", os.environ.get("CBGEN_DEVICE", "host"))
    monkeypatch.setattr(request.module, "RANDOM", np.random.default_rng(1), raising=False)


def pytest_addoption(parser):
    parser.addoption("--tap", action="store_true", help="report in TAP; goes with -p no:terminal")


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        REPORTS.append(report)


def pytest_collectreport(report):
    if not report.passed:
        REPORTS.append(report)


def pytest_sessionfinish(session):
    if not session.config.getoption("tap") or hasattr(session.config, "workerinput"):
        return
    skipped = Counter((r.nodeid.split("::")[0], r.longrepr[2]) for r in REPORTS if r.skipped)
    # To TAP, a `#` in a test's name would start a directive such as SKIP.
    lines = [
        f"{'ok' if r.passed else 'not ok'} - {r.nodeid.replace('#', '')}"
        + ("" if r.passed else f"\n{r.longrepr}".replace("\n", "\n# "))
        for r in REPORTS
        if not r.skipped
    ]
    for (file, reason), count in skipped.items():
        lines.append(f"ok - {file}, {count} of its parts # SKIP {reason.removeprefix('Skipped: ')}")
    print(f"1..{len(lines)}", *lines, sep="\n")
