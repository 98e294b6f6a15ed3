"""The Gaussian backend against exact fractions, on singular and on badly scaled models.

Run as `python -m benchmarks.studies.gaussian_rank [count]`.
"""

import sys
from collections import Counter

from tests.gaussians import cancelling_outcome, estimand_outcomes, nested_outcome, vast_outcome

SETTINGS = {
    "full rank": {},
    "a third of the noise missing": {"silent": 1 / 3},
    "two thirds missing": {"silent": 2 / 3},
    "variances from 1e-6 to 1e6": {"decades": 3},
    "variances from 1e-12 to 1e12": {"decades": 6},
    "a third missing, 1e-6 to 1e6": {"silent": 1 / 3, "decades": 3},
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    for name, options in SETTINGS.items():
        nested = Counter(
            nested_outcome(seed, 1 + seed % 3, **options) for seed in range(count // 4)
        )
        print(f"{name:30} estimands {dict(estimand_outcomes(count, (4, 9), **options))}")
        print(f"{'':30} nested conditionals {dict(nested)}", flush=True)
    cancelling = Counter(
        cancelling_outcome(seed, 10 ** (6 + seed % 10), "ABCDEF"[: 3 + seed // 10 % 4])
        for seed in range(100_000, 100_000 + 18 * count)
    )
    print(f"{'terms of 1e6 to 1e15 cancel':30} conditionals {dict(cancelling)}")
    vast = Counter(vast_outcome(seed, (4, 10)) for seed in range(200_000, 200_000 + 10 * count))
    print(f"{'terms of 1e-12 to 1e12':30} estimands {dict(vast)}")
