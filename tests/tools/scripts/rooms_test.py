"""The build's check of includes, on a small tree."""

import subprocess
import sys

import pytest
from application import ROOT

GOOD = {
    "runtime/base/base.h": "",
    "runtime/problem/problem.h": '#include "base/base.h"',
    "gen/algorithm/chain.h": '#include "base/base.h"',
    "gen/lower/lower.c": '#include "algorithm/chain.h"',
    "templates/core/code.lua": "",
    "tools/python/cbgen/a.py": "import numpy",
    "tools/python/cbgen/b.py": "from cbgen.a import f",
    "templates/rings/real.lua": 'require("core.code")',
}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, ""),
        ({"runtime/base/base.h": '#include "../problem/problem.h"'}, "base.h may not use runtime/problem"),
        ({"gen/lower/lower.c": '#include "problem/problem.h"'}, "lower.c may not use runtime/problem"),
        ({"templates/core/code.lua": 'require("rings.real")'}, "code.lua may not use templates/rings"),
        ({"gen/lower/a.h": '#include "b.h"', "gen/lower/b.h": '#include "a.h"'}, "a cycle"),
        ({"tools/python/cbgen/a.py": "def f():\n    from cbgen import b"}, "a cycle"),
    ],
)
def test_includes_point_downward(tmp_path, change, complaint):
    for name, text in (GOOD | change).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, ROOT / "tools/scripts/rooms.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(complaint) and complaint in done.stderr
