"""bench/report.py, on results of our own making."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

REPORT = Path(__file__).parents[2] / "bench" / "report.py"
TIMES = {
    "stencil/2d-star1/cuda/tilework": [2.2, 9, 2.1],
    "stencil/2d-star1/cuda/copy": [2],
    "codec/compress/cpu/tilework": [10],
    "codec/compress/cpu/zfp": [20],
    "histogram/keys/cuda/read": [1],
    "histogram/count-4-uniform/cuda/tilework": [1.2],
    "histogram/count-4-skewed/cuda/tilework": [1.8],
    "wavelet/forward/cuda/tilework": [1],
}


@pytest.fixture
def report(tmp_path):
    def run(*arguments, **extra):
        runs = [
            {"name": name, "run_name": name, "run_type": "iteration", "real_time": time, **extra}
            for name, times in TIMES.items()
            for time in times
        ]
        results = tmp_path / "results.json"
        results.write_text(json.dumps({"context": {"cuda": "a card"}, "benchmarks": runs}))
        command = [sys.executable, "-B", REPORT, results, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def test_the_table_has_medians_against_floors_and_rivals(report):
    lines = report().stdout.splitlines()
    assert "| `stencil/2d-star1/cuda/tilework` | 2.2 | 1.10 x `copy` (2) |" in lines
    assert "| `codec/compress/cpu/tilework` | 10 | 2.00 x as fast as `zfp` (20) |" in lines


def test_a_page_gets_every_target_and_keeps_the_rest(report, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- targets -->\nstale\n<!-- end of targets -->\nafter\n")
    assert report("--update", page).returncode == 0
    text = page.read_text()
    lines = text.splitlines()
    assert (lines[0], lines[-1]) == ("before", "after")
    assert "stale" not in lines
    assert {
        "`cuda` is a card.",
        "| `stencil/2d-star1` | cuda | 2.2 | `copy` 2 | 1.10 | within 1.15 | met |",
        "| `codec/compress` | cpu | 10 | `zfp` 20 | 2.00 | 3 times as fast | **missed** |",
        "| `histogram/count-4-*` | cuda | 1.8 | `read` 1 | 1.80 | within 1.5 | **missed** |",
        "| `wavelet/forward` | cuda |  | `copy` |  | within 1.25 | not timed |",
    } <= set(lines)
    labels = list(ElementTree.parse(tmp_path / "page.svg").getroot().itertext())
    assert labels[labels.index("codec/compress/cpu") + 1] == "1.50"
    report("--update", page)
    assert page.read_text() == text


def test_a_page_without_marks_is_left_alone(report, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("prose\n")
    assert "has no part between" in report("--update", page).stderr
    assert page.read_text() == "prose\n"


def test_a_failed_case_is_not_reported_as_a_time(report):
    result = report(error_occurred=True, error_message="wrong result")
    assert result.returncode == 1
    assert "failed: wrong result" in result.stderr
