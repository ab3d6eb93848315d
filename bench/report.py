"""Turns tilework-bench's JSON into a table of medians and ratios.

build/tilework-bench --benchmark_repetitions=5 --benchmark_out=results.json
python3 bench/report.py results.json
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

# A floor is something to come close to, and a rival something to beat.
FLOORS = ("copy", "cub", "read")
RIVALS = ("atomic", "plain", "naive", "sort", "boost", "zfp", "nanovdb")


def median_times(results: dict[str, Any]) -> dict[str, float]:
    """Milliseconds by <case>/<device>/<contender>."""
    times = defaultdict(list)
    for run in results["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(f"{run['name']} failed: {run['error_message']}")
        if run["run_type"] == "iteration":
            times[run["run_name"]].append(run["real_time"])
    return {name: median(values) for name, values in times.items()}


def comparisons(times: dict[str, float], case: str, device: str, time: float) -> list[str]:
    """A variant with no baseline, such as `telescope-degrid`, is compared with `telescope`'s."""
    baselines: dict[str, float] = {}
    for compared in (case, case.partition("-")[0]):
        names = {name: f"{compared}/{device}/{name}" for name in FLOORS + RIVALS}
        baselines = baselines or {name: times[key] for name, key in names.items() if key in times}
    # Every histogram has the one floor.
    if read := times.get(f"{case.partition('/')[0]}/keys/{device}/read"):
        baselines = {"read": read} | baselines
    found = []
    for baseline, other in baselines.items():
        is_floor = baseline in FLOORS and time >= 0.95 * other
        ratio = f"{time / other:.2f} x" if is_floor else f"{other / time:.2f} x as fast as"
        found.append(f"{ratio} `{baseline}` ({other:.4g})")
    return found


def table(times: dict[str, float]) -> list[str]:
    lines = ["| Case | ms | Against (ms) |", "|---|---:|---|"]
    for name, time in times.items():
        case, device, contender = name.rsplit("/", 2)
        if contender not in FLOORS + RIVALS:
            against = ", ".join(comparisons(times, case, device, time))
            lines.append(f"| `{name}` | {time:.4g} | {against} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description="Tabulates tilework-bench's JSON.")
    parser.add_argument("results", type=Path)
    results = json.loads(parser.parse_args().results.read_bytes())
    for device in ("cpu", "cuda"):
        if device in results["context"]:
            print(f"{device}: {results['context'][device]}\n")
    print("\n".join(table(median_times(results))))


if __name__ == "__main__":
    main()
