"""Run the benchmarks and print a Markdown table: `python -m benchmarks [AREA]... [--seed N]`."""

import argparse
import importlib
import secrets
import sys
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from benchmarks.harness import Result, measure

AREAS = sorted(path.stem.removeprefix("jobs_") for path in Path(__file__).parent.glob("jobs_*.py"))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def report(result: Result) -> None:
    job = result.job
    peer = f"{result.peer}, {duration(result.peer_seconds)}" if result.peer_seconds else ""
    ratio = times(result.ratio) if result.agreed else "ANSWERS DIFFER"
    memory = f"{result.peak_bytes / 2**20:.1f}"
    row(job.name, job.case, duration(result.seconds), memory, peer, ratio, times(job.target))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--only", default="", help="run the jobs whose name has this text")
    options = parser.parse_args()
    print(f"Seed {options.seed}\n")
    row("Job", "Case", "markovcat", "Peak MiB", "Fastest peer", "Ratio", "Target")
    row(*["---"] * 7)
    agreed = True
    for area in options.areas or AREAS:
        jobs = importlib.import_module(f"benchmarks.jobs_{area}").jobs(options.seed)
        chosen = (job for job in jobs if options.only in job.name)
        for name, group in groupby(chosen, key=lambda job: job.name):
            ratios = []
            for job in group:
                result = measure(job)
                report(result)
                agreed &= result.agreed
                ratios += [result.ratio] if result.ratio else []
            if len(ratios) > 2:
                mean = f"**{times(geometric_mean(ratios))}**"
                row(name, "geometric mean", "", "", "", mean, times(job.target))
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
