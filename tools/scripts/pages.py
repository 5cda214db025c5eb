#!/usr/bin/env python3
"""Rewrites the manual's measured figures and plots from the files in docs/figures/.

In README.md and docs/, the lines between `<!-- figures: NAME -->` and `<!-- end -->` are replaced. NAME is
a CSV file, which becomes a table as it is, or a part and its cases, such as `summary targets+proofs`.
Drawing a plot needs matplotlib.
"""

import argparse
import csv
import hashlib
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import plot
from figures import Row, lead, read_figures, strongest_peer
from tables import grid, markdown, number

REGION = re.compile(r"(<!-- figures: ([^>\n]+) -->\n)(?:(?!<!--).)*<!-- end -->", re.DOTALL)
NOISE = 0.01  # the spread between runs


def cases(folder: Path, names: str) -> list[Row]:
    """The rows of `FILE+FILE` or `FILE:GROUP`. To leave out a failed case would flatter the means."""
    files, _, group = names.partition(":")
    rows, _ = read_figures([folder / f"{name}.csv" for name in files.split("+")])
    rows = [row for row in rows if group in ("", row["group"])]
    if not rows:
        raise ValueError(f"{names} has no cases")
    if untimed := [row["problem"] for row in rows if not row["time_us"]]:
        raise ValueError(f"{names} has no time for {untimed[0]}")
    return rows


def label(row: Row) -> str:
    moduli = re.search(r" modulus=\S+,\S+", row["problem"])
    limbs = f", {moduli[0].count(',') + 1} limbs" if moduli else ""
    problem = row["problem"].replace(moduli[0], "") if moduli else row["problem"]
    mib = float(row["mib"])
    plain = plot.is_near(mib, 512) or (mib < 1 and " batch=" in problem)
    return f"`{problem}`{limbs}" + ("" if plain else f", {mib:g} MiB")


def peer(row: Row) -> str:
    best = strongest_peer(row)
    return f"{best.name} {best.copies:.2f}{'*' * best.stated}" if best else ""


def listing(rows: list[Row]) -> str:
    cells: dict[str, Callable[[Row], str]] = {
        "Problem": label,
        "cbgen, copies": lambda row: number(row, "copies", 2),
        "Target": lambda row: number(row, "target", 2),
        "Strongest peer": peer,
        "Lead": lambda row: f"{lead(row):.2f}" if strongest_peer(row) else "",
    }
    used = {title: cell for title, cell in cells.items() if any(map(cell, rows))}
    return markdown(list(used), ([cell(row) for cell in used.values()] for row in rows)) if rows else ""


def contested(rows: list[Row]) -> list[Row]:
    """Those with a peer, the smallest lead first."""
    return sorted(filter(strongest_peer, rows), key=lead)


def lost(rows: list[Row]) -> list[Row]:
    return [row for row in contested(rows) if 1 / lead(row) > 1 + NOISE]


def summary(rows: list[Row]) -> str:
    leads = [lead(row) for row in contested(rows)]
    slower = len(lost(rows))
    faster = sum(each > 1 + NOISE for each in leads)
    behind = f"{slower}, by {1 / leads[0] - 1:.0%} at worst" if slower else "none"
    return (
        f"Over the {len(leads)} cases that have a peer, cbgen is {geometric_mean(leads):.2f} times as fast "
        f"as the strongest one, in geometric mean.\nIt is faster in {faster}, "
        f"within {NOISE:.0%} in {len(leads) - faster - slower or 'none'}, and slower in {behind}."
    )


def losses(rows: list[Row]) -> str:
    return listing(lost(rows)) or f"None of these cases is more than {NOISE:.0%} slower than its peer."


def misses(rows: list[Row]) -> str:
    def excess(row: Row) -> float:
        return float(row["copies"]) / float(row["target"]) - 1

    missed = sorted((row for row in rows if row["result"] == "missed"), key=excess, reverse=True)
    far = [row for row in missed if excess(row) > 2 * NOISE]
    return (
        f"Of {len(rows)} cases, {len(rows) - len(missed)} meet their target, and {len(missed) - len(far)} "
        f"miss it by {2 * NOISE:.0%} or less. The other {len(far)} are these, the worst first.\n\n"
        f"{listing(far)}"
    )


def headline(rows: list[Row]) -> str:
    """Some cases of 512 MiB from each field, and the one with the smallest lead."""
    problems = (
        "fft n=2^12 type=f32",
        "fft n=2^16 type=f32",
        "fft n=2^20 type=f32",
        "conv n=2^16 via=rfft type=f32",
        "ntt n=2^20 modulus=goldilocks out=bitrev",
        "wht n=14336 type=bf16",
    )
    chosen = [row for row in rows if row["problem"] in problems and plot.is_near(float(row["mib"]), 512)]
    chosen += [row for row in contested(rows)[:1] if row not in chosen]
    return listing([{**row, "target": ""} for row in chosen])


PARTS: dict[str, Callable[[list[Row]], str]] = {
    "cases": listing,
    "summary": summary,
    "losses": losses,
    "misses": misses,
    "headline": headline,
    "times": lambda rows: grid(rows, "Time, µs", lambda row: number(row, "time_us", 0)),
}


def table(path: Path) -> str:
    with path.open(newline="", encoding="utf-8-sig") as file:
        head, *lines = csv.reader(file)
    return markdown(head, lines)


def refreshed(text: str, folder: Path) -> str:
    def fill(region: re.Match[str]) -> str:
        name, _, argument = region[2].partition(" ")
        if not name.endswith(".csv") and name not in PARTS:
            raise ValueError(f"there is no part '{name}'; the parts are: {', '.join(PARTS)}")
        part = PARTS[name](cases(folder, argument)) if name in PARTS else table(folder / name)
        return f"{region[1]}\n{part}\n\n<!-- end -->"

    result, count = REGION.subn(fill, text)
    if count != text.count("\n<!-- figures:"):
        raise ValueError("some figures lack their `<!-- end -->`")
    return result


def plots(folder: Path) -> dict[str, partial[None]]:
    def leads(names: str, title: str) -> partial[None]:
        groups: dict[str, list[float]] = {}
        for row in filter(strongest_peer, cases(folder, names)):
            groups.setdefault(row["group"], []).append(round(lead(row), 4))
        return partial(plot.draw_leads, groups, title)

    points, device = plot.read_points([folder / "curve.csv"], 512)
    return {
        "curve.svg": partial(plot.draw, points, f"Complex FFT of 512 MiB on {device}"),
        "targets.svg": leads("targets+proofs", "Lead over the strongest peer"),
        "random.svg": leads("random", "Lead over cuFFT"),
    }


def update(root: Path, write: bool) -> list[Path]:
    """Returns the files that were out of date."""
    folder, stale = root / "docs/figures", []
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        if (fresh := refreshed(text, folder)) != text:
            stale.append(page)
            if write:
                page.write_text(fresh, encoding="utf-8")
    for name, draw in plots(folder).items():
        # Releases of matplotlib write different bytes, so a plot carries a digest of what it shows.
        path, digest = folder / name, hashlib.sha256(repr(draw.args).encode()).hexdigest()
        if not path.exists() or digest.encode() not in path.read_bytes():
            stale.append(path)
            if write:
                draw(path, digest)
    return stale


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--check", action="store_true", help="only say what is out of date")
    options = parser.parse_args()
    try:
        stale = update(options.root, write=not options.check)
    except (ImportError, OSError, ValueError) as fault:
        print(f"pages.py: {fault}", file=sys.stderr)
        return 2
    for path in stale:
        print(path.relative_to(options.root), "is out of date" if options.check else "was rewritten")
    return int(options.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
