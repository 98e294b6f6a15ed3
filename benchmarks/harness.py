"""Times a job beside its peers, interleaved, and compares their answers."""

import gc
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"

# A contender does its untimed set-up and returns the call to time. It is set up afresh for every
# round, so nothing that one round computed can serve the next.
Contender = Callable[[], Callable[[], Any]]


def close(ours: Any, theirs: Any) -> bool:
    """Agreement to the precision of a peer that reads tables as single floats."""
    return bool(np.allclose(ours, theirs, atol=1e-5))


@dataclass(frozen=True)
class Job:
    """One row of the report. A module `jobs_<area>.py` yields these from `jobs(seed)`.

    Rows that share a `name` also get the geometric mean of their ratios. `target` is the ratio to
    reach, and `same(ours, theirs)` compares the answers.
    """

    name: str
    case: str
    ours: Contender
    peers: Mapping[str, Contender] = field(default_factory=dict)
    same: Callable[[Any, Any], bool] = close
    target: float | None = None


@dataclass(frozen=True)
class Result:
    job: Job
    seconds: float
    peak_bytes: int
    peer: str | None
    peer_seconds: float | None
    agreed: bool

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds


def _once(contender: Contender) -> tuple[float, Any]:
    call = contender()
    start = perf_counter()
    answer = call()
    return perf_counter() - start, answer


def measure(job: Job, budget: float = 1.0, most_rounds: int = 15) -> Result:
    """Median times over as many rounds as fit in `budget` seconds, against the fastest peer."""
    contenders = {"": job.ours, **job.peers}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    answers = {}
    call = job.ours()  # this first run also pays for imports, so it is the one not timed
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gc.collect()
    start = perf_counter()
    for finished in range(most_rounds):
        elapsed = perf_counter() - start
        if elapsed > (budget if finished >= 3 else 10 * budget):
            break
        for name, contender in contenders.items():
            seconds, answers[name] = _once(contender)
            times[name].append(seconds)
    typical = {name: median(values) for name, values in times.items()}
    peer = min(job.peers, key=typical.__getitem__, default=None)
    agreed = all(job.same(answers[""], answers[name]) for name in job.peers)
    return Result(job, typical[""], peak, peer, typical[peer] if peer else None, agreed)
