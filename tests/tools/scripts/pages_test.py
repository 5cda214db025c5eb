"""The manual's figures and links, and tools/scripts/pages.py on invented figures."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from application import ROOT

pytestmark = pytest.mark.usefixtures("workbench")

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
INVENTED = """\
group,result,mib,time_us,copies,cufft_copies,target,peer,peer_copies,relative_error,device,problem
a,met,512,1,1.0,4.0,1.1,Slow,9.0,0,G,fft n=2
a,missed,32,1,2.0,8.0,1.0,Fast,1.0,0,G,fft n=4
a,missed,512,1,1.01,1.005,1.0,,,0,G,fft n=8
b,met,512,1,1.0,,2.0,Only,8.0,0,G,"ntt n=2 modulus=5,13,17 out=bitrev"
b,met,0.00,1,1.0,,2.0,,,0,G,zeta n=2 batch=7
"""


def pages(*words: str) -> subprocess.CompletedProcess[str]:
    script = ROOT / "tools/scripts/pages.py"
    return subprocess.run([sys.executable, script, *words], capture_output=True, text=True, check=False)


def prepare(part: str, figures: str = INVENTED) -> None:
    shutil.copytree(ROOT / "docs/figures", "docs/figures")
    Path("docs/figures/invented.csv").write_text(figures)
    Path("README.md").write_text(f"before\n<!-- figures: {part} -->\nold\n<!-- end -->\nafter\n")


def filled(part: str) -> list[str]:
    prepare(part)
    assert pages(".", "--check").returncode == 1 and "old" in Path("README.md").read_text()
    assert pages(".").stdout == "README.md was rewritten\n"
    first, _, *lines, _, last = filter(None, Path("README.md").read_text().splitlines())
    assert (first, last) == ("before", "after")
    return lines


def test_the_manual_shows_its_figures() -> None:
    done = pages("--check")
    assert done.returncode == 0, f"{done.stdout}{done.stderr}Run tools/scripts/pages.py."


def test_the_lead_is_over_the_faster_of_cufft_and_the_stated_peer() -> None:
    assert filled("cases invented")[2:] == [
        "| `fft n=2` | 1.00 | 1.10 | cuFFT 4.00 | 4.00 |",
        "| `fft n=4`, 32 MiB | 2.00 | 1.00 | Fast 1.00* | 0.50 |",
        "| `fft n=8` | 1.01 | 1.00 | cuFFT 1.00 | 1.00 |",
        "| `ntt n=2 out=bitrev`, 3 limbs | 1.00 | 2.00 | Only 8.00* | 8.00 |",
        "| `zeta n=2 batch=7` | 1.00 | 2.00 |  |  |",
    ]


def test_the_summary_counts_ties_and_losses() -> None:
    mean, counts = filled("summary invented")
    assert "4 cases" in mean and "2.00 times" in mean
    assert counts == "It is faster in 2, within 1% in 1, and slower in 1, by 100% at worst."


def test_every_miss_is_counted() -> None:
    sentence, _, _, line = filled("misses invented:a")
    assert sentence.startswith("Of 3 cases, 1 meet their target, and 1 miss it by 2% or less. The other 1 ")
    assert "n=4" in line


def test_a_failed_case_is_not_left_out_quietly() -> None:
    prepare("summary invented", INVENTED + "b,WRONG,512,,,,,,,0,G,wht n=2\n")
    done = pages(".")
    assert (done.returncode, done.stderr) == (2, "pages.py: invented has no time for wht n=2\n")


def test_a_plot_is_out_of_date_when_its_figures_change() -> None:
    prepare("invented.csv")
    Path("docs/figures/random.csv").write_text(INVENTED)
    assert (
        pages(".", "--check").stdout == "README.md is out of date\ndocs/figures/random.svg is out of date\n"
    )


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_to_files_and_headings() -> None:
    broken, reached = [], set()
    for page in PAGES:
        for file, anchor in re.findall(
            r"\]\((?!https:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", prose(page))
        ):
            target = (page.parent / file).resolve() if file else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    assert reached >= set(ROOT.glob("docs/*.md"))
