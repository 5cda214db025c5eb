"""Count the cases in Meson's test logs, which Meson itself sums only by program.

Usage: tally.py testlog.json...
"""

import json
import sys
from collections import Counter
from pathlib import Path


def count_program(name: str, result: str, tap: str) -> Counter[str]:
    """Count one program's cases, and print why each skipped one did not run."""
    counts: Counter[str] = Counter()
    for line in tap.splitlines():
        if line.startswith("not ok"):
            counts["failed"] += 1
        elif "# SKIP" in line:
            counts["skipped"] += 1
            print(f"skipped in {name}: {line.split(' - ', 1)[-1].replace(' # SKIP', ':')}")
        elif line.startswith("ok"):
            counts["passed"] += 1
    outcome = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    # A program may speak no TAP, or crash between cases.
    if not counts or (outcome == "failed" and not counts["failed"]):
        counts[outcome] += 1
    return counts


def main(logs: list[str]) -> None:
    total: Counter[str] = Counter()
    for log in map(Path, logs):
        if not log.exists():
            print(f"{log} is missing, so its tests did not run")
            total["failed"] += 1
            continue
        for line in log.read_text(encoding="utf-8").splitlines():
            program = json.loads(line)
            total += count_program(program["name"], program["result"], program["stdout"])
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")


if __name__ == "__main__":
    main(sys.argv[1:])
