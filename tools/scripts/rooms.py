"""A build step that refuses an include which points upward, and any cycle of includes or imports.

Usage: rooms.py ROOT [STAMP DEPFILE]
"""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

BASE = ["include", "runtime/base"]
RUNTIME = [*BASE, "runtime/problem", "runtime/device", "runtime/compile", "runtime/run"]
PLANNING = [*RUNTIME, "gen/math", "gen/algorithm", "gen/mapping", "gen/lower"]
PACKAGE = Path("tools/python/cbgen")
TEMPLATES = ["core", "rings", "operators", "units", "access", "handoffs", "kernel", "general"]

# The folders and single headers that each room may use, beside its own.
MAY_USE = {
    "runtime/base": ["include"],
    "runtime/problem": BASE,
    "runtime/device": BASE,
    "runtime/compile": [*BASE, "runtime/device"],
    "runtime/run": [*BASE, "runtime/problem", "runtime/device"],
    "gen/math": BASE,
    "gen/algorithm": [*BASE, "runtime/problem", "gen/math"],
    "gen/mapping": [*BASE, "runtime/problem", "runtime/device", "gen/math"],
    "gen/lower": [*BASE, "runtime/device", "runtime/compile", "gen/math", "gen/algorithm/chain.h"]
    + ["gen/mapping/pass.h", "gen/mapping/profile.h"],
    "gen/search": [*PLANNING, "descriptors/model"],
    "gen/emit": PLANNING,
    "gen/general": [*PLANNING, "templates/general"],
    "gen/jit": [*PLANNING, "gen/search", "gen/emit", "gen/general"],
    **{
        f"templates/{room}": [f"templates/{lower}" for lower in TEMPLATES[:at]]
        for at, room in enumerate(TEMPLATES)
    },
}


def imports(root: Path, text: str) -> list[Path]:
    """Those within functions count too. A name that is no module stands for the module that holds it."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names += [f"{getattr(node, 'module', '')}.{alias.name}".strip(".") for alias in node.names]
    found = []
    for module in (PACKAGE.parent.joinpath(*name.split(".")) for name in names):
        paths = [path for m in (module, module.parent) for path in (m.with_suffix(".py"), m / "__init__.py")]
        found += [path for path in paths if (root / path).exists()][:1]
    return found


def uses(root: Path, file: Path) -> list[Path]:
    text = (root / file).read_text(encoding="utf-8")
    if file.suffix == ".py":
        return imports(root, text)
    if file.suffix == ".lua":
        names = re.findall(r'require\("([\w.]+\w)"\)', text)
        return [Path("templates", *name.split(".")).with_suffix(".lua") for name in names]
    places = [file.parent, Path("runtime"), Path("gen"), Path("include")]
    found = []
    for name in re.findall(r'^#include "([^"]+)"', text, re.MULTILINE):
        paths = [(root / place / name).resolve() for place in places]
        found += [path.relative_to(root) for path in paths if path.exists()][:1]
    return found


def faults(graph: dict[Path, list[Path]]) -> list[str]:
    found = [
        f"{file} may not use {used}"
        for file, all_used in graph.items()
        for used in all_used
        if file.suffix != ".py"
        and used.parent != file.parent
        and not {str(used), str(used.parent)} & {*MAY_USE.get(str(file.parent), [])}
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        found.append("a cycle: " + " <- ".join(map(str, cycle.args[1])))
    return found


def main(root: Path, outputs: list[Path]) -> None:
    paths = [
        path for top in ("runtime", "gen", "templates", PACKAGE) for path in sorted((root / top).rglob("*"))
    ]
    files = [path.relative_to(root) for path in paths if path.suffix in (".c", ".h", ".lua", ".py")]
    if found := faults({file: uses(root, file) for file in files}):
        sys.exit("\n".join(found))
    if outputs:
        stamp, depfile = outputs
        names = [re.sub(r"([ #])", r"\\\1", str(path)).replace("$", "$$") for path in paths]
        depfile.write_text(f"{stamp}: {' '.join(names)}\n", encoding="utf-8")
        stamp.write_text("", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), [*map(Path, sys.argv[2:])])
