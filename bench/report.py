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

BASELINES = {"cpu": "plain", "cuda": "atomic"}


def median_times(results: dict[str, Any]) -> dict[str, float]:
    """Milliseconds by <case>/<device>/<contender>."""
    times = defaultdict(list)
    for run in results["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(f"{run['name']} failed: {run['error_message']}")
        if run["run_type"] == "iteration":
            times[run["run_name"]].append(run["real_time"])
    return {name: median(values) for name, values in times.items()}


def table(times: dict[str, float]) -> list[str]:
    """A variant such as `telescope-degrid` is compared with the baseline of `telescope`."""
    lines = ["| Case | ms | Baseline / case |", "|---|---:|---:|"]
    for name, time in times.items():
        case, device, _ = name.rsplit("/", 2)
        baseline = times.get(f"{case.partition('-')[0]}/{device}/{BASELINES[device]}")
        ratio = f"{baseline / time:.1f}" if baseline else ""
        lines.append(f"| `{name}` | {time:.1f} | {ratio} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description="Tabulates tilework-bench's JSON.")
    parser.add_argument("results", type=Path)
    results = json.loads(parser.parse_args().results.read_bytes())
    for device in BASELINES:
        if device in results["context"]:
            print(f"{device}: {results['context'][device]}\n")
    print("\n".join(table(median_times(results))))


if __name__ == "__main__":
    main()
