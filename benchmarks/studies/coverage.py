"""How often nominal 95% intervals of `difference` cover the truth.

Run with `python -m benchmarks.studies.coverage [discrete|weights|gaussian|learned]...`.
With 39 resamples the interval runs from the least to the greatest, which is exactly 95%.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tests.estimation.simulated import BINARY, LINEAR, NONLINEAR, Scenario

Sampling = Callable[[Scenario, int], dict[str, Any]]


def counted(scenario: Scenario, seed: int) -> dict[str, Any]:
    """A table of counts of 600 cases."""
    data = scenario.data(600, seed)
    rows, counts = np.unique(np.column_stack(list(data.values())), axis=0, return_counts=True)
    return dict(zip(data, rows.T), w=counts)


def surveyed(scenario: Scenario, seed: int) -> dict[str, Any]:
    """About 900 of 3,000 cases, sampled with chances that depend on the outcome."""
    data, rng = scenario.data(3000, seed), np.random.default_rng((seed, 1))
    chance = rng.uniform(0.5, 1.5, 3000) * np.where(
        data["Y"] > np.median(data["Y"]) - 0.5, 0.2, 0.4
    )
    kept = rng.random(3000) < chance
    return {name: column[kept] for name, column in {**data, "w": 1 / chance}.items()}


def row(label: str, scenario: Scenario, draw: Sampling, runs: int, **options: Any) -> None:
    results = [
        scenario.difference(draw(scenario, seed), seed=seed, progress=False, **options)
        for seed in range(runs)
    ]
    low, high = np.array([result.interval for result in results]).T
    covered = ((low <= scenario.truth) & (scenario.truth <= high)).mean()
    bias = np.mean([np.mean(result.bounds) for result in results]) - scenario.truth
    cells = label, runs, options["resamples"], f"{covered:.1%}", f"{bias:+.3f}"
    print("|", " | ".join(map(str, cells)), f"| {np.median(high - low):.3f} |", flush=True)


def main(parts: list[str]) -> None:
    print("| Case | Samples | Resamples | Covered | Bias | Width |\n|---|---|---|---|---|---|")
    for family, scenarios, runs, resamples in (
        ("discrete", BINARY, 500, 79),
        ("gaussian", LINEAR, 400, 79),
        ("learned", NONLINEAR, 300, 39),
    ):
        for name, scenario in scenarios.items() if family in parts else ():
            options = {"family": family, "resamples": resamples}
            row(f"{family}, {name}", scenario, lambda s, seed: s.data(600, seed), runs, **options)
    if "weights" in parts:
        options = {"weights": "w", "resamples": 79}
        row("discrete, counts", BINARY["front door"], counted, 500, **options)
        row("discrete, survey weights", BINARY["back door"], surveyed, 500, **options)
        linear = LINEAR["back door"]
        row("gaussian, survey weights", linear, surveyed, 400, family="gaussian", **options)


if __name__ == "__main__":
    main(sys.argv[1:] or ["discrete", "gaussian", "learned", "weights"])
