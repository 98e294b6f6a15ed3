"""The learned estimate against the truth as the sample grows, beside the naive one.

Run with `python -m benchmarks.studies.convergence`. Each figure is a root mean square error.
"""

import numpy as np

from tests.estimation.simulated import NONLINEAR, naive

SEEDS = {500: 16, 2_000: 12, 8_000: 8, 32_000: 4}


def main() -> None:
    print("| Model | Rows | Learned | Gaussian | Naive |\n|---|---|---|---|---|")
    for name, scenario in NONLINEAR.items():
        for rows, seeds in SEEDS.items():
            estimates = []
            for seed in range(seeds):
                data = scenario.data(rows, (rows, seed))
                fitted = [
                    scenario.difference(data, family=family, interval=False).value
                    for family in ("learned", "gaussian")
                ]
                estimates.append([*fitted, naive(data)])
            errors = np.sqrt(((np.array(estimates) - scenario.truth) ** 2).mean(axis=0))
            print(f"| {name} | {rows:,} |", " | ".join(f"{e:.3f}" for e in errors), "|", flush=True)


if __name__ == "__main__":
    main()
