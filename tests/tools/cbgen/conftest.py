"""These tests run on the emulator, whatever CBGEN_DEVICE says."""

import pytest


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    monkeypatch.setenv("CBGEN_DEVICE", "host")
