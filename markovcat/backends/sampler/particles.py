"""Likelihood weighting: the source of a conditional, run with its evidence held fixed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from markovcat.backends.finite import categorical
from markovcat.backends.sampler.kernels import Draw
from markovcat.backends.sampler.reduction import Reducer, above, known_wires, source_of
from markovcat.backends.samples import Column, own_arrays, same_rows
from markovcat.errors import TooLargeError
from markovcat.memory import available, require
from markovcat.wiring.core import Box, Node, Wiring

BLOCK, LONGEST_RUN = 1 << 16, 8192  # particles at a time, which stay in the processor's cache
BATCHES, LARGEST_BATCH = 32, 4096
WORK, WORK_PER_DRAW = 200_000_000, 10_000  # particles that one call may spend
UNIFORM_SHARE = 0.2


@dataclass(frozen=True)
class InputRows:
    """A column for each input of a box. Draws for rows of different batches are independent."""

    columns: Sequence[Column]
    batches: Column

    @classmethod
    def independent(cls, columns: Sequence[Column], n: int) -> InputRows:
        return cls(columns, np.arange(n, dtype=np.int32) % max(BATCHES, n // LARGEST_BATCH))

    def __len__(self) -> int:
        return len(self.batches)

    def take(self, rows: Any) -> InputRows:
        return InputRows([column[rows] for column in self.columns], self.batches[rows])

    def of(self, wires: Sequence[Column] | Mapping[int, Column], reads: Iterable[int]) -> InputRows:
        """The same rows, with the columns of some wires."""
        return InputRows([wires[wire] for wire in reads], self.batches)

    def distinct(self) -> tuple[InputRows, Column]:
        """One row for each combination of values, and the position there of each row."""
        codes, first = np.zeros(len(self), np.intp), np.zeros(1, np.intp)
        for column in self.columns:
            for values in column.reshape(len(self), -1).T:
                if len(first) < len(self) and (values != values[0]).any():
                    values = values.astype(str) if values.dtype == object else values
                    pairs = codes * len(self) + np.unique(values, return_inverse=True)[1]
                    _, first, codes = np.unique(pairs, return_index=True, return_inverse=True)
        return self.take(first), codes


@dataclass
class Particles:
    """A column for each wire of a source, with the likelihood of the evidence in each row.

    Evidence that has a density is weighed by it. The rest is drawn, and `misses` is its squared
    distance from what was seen. `priors` holds log densities of hidden occurrences, on request.
    """

    wires: list[Column]
    log_densities: Column
    misses: Column
    priors: dict[Node, Column] = field(default_factory=dict)

    @property
    def log_weights(self) -> Column:
        return np.where(self.misses > 0, -np.inf, self.log_densities)

    def targets(self, box: Box) -> list[Column]:
        return own_arrays(self.wires, source_of(box).outputs[: len(box.cod)])

    def take(self, rows: Column) -> Particles:
        priors = {node: logs[rows] for node, logs in self.priors.items()}
        wires = [column[rows] for column in self.wires]
        return Particles(wires, self.log_densities[rows], self.misses[rows], priors)

    def meet(self, wire: int, seen: Column) -> None:
        """Hold a wire that was drawn to its evidence, and record by how much it missed."""
        drawn = self.wires[wire]
        hit, gaps = same_rows(drawn, seen), 1.0
        if drawn.dtype.kind == "f" and seen.dtype.kind in "iuf" and drawn.shape == seen.shape:
            gaps = ((drawn - seen) ** 2).reshape(len(hit), -1).sum(axis=1) + 1e-300
            self.wires[wire] = seen.astype(float)
        self.misses = self.misses + np.where(hit, 0, gaps)


def either(choice: Column, first: Column, second: Column) -> Column:
    """The rows of `first` where `choice` holds, and those of `second` elsewhere."""
    return np.where(choice.reshape(-1, *[1] * (first.ndim - 1)), first, second)


def _bytes(box: Box) -> int:
    """The size of a particle: a few copies of 8 bytes for each wire."""
    return 64 * len(source_of(box).types)


class WeightedRun(ABC):
    """One job's way to run diagrams. A subclass says how to treat the conditionals in them.

    `shared` turns true once rows of one batch have been given draws that depend on each other.
    `peaks` bounds the log likelihood of each conditional, whatever its hidden wires are.
    """

    def __init__(
        self,
        draws: Mapping[Box, Draw],
        rng: np.random.Generator,
        n: int,
        report: Callable[[int], object] = lambda done: None,
    ) -> None:
        self.draws, self.rng = dict(draws), rng
        self.reduced = Reducer(self.draws)
        self.n, self.shared, self._report = n, False, report
        self._spent, self._limit = 0, WORK + WORK_PER_DRAW * n
        self._many_states: set[Box] = set()
        self.peaks, self.searches = dict[Box, float](), Counter[Box]()  # for missed modes

    @abstractmethod
    def posterior(self, box: Box, rows: InputRows) -> list[Column]:
        """A draw from a conditional for each row."""

    @abstractmethod
    def observe(
        self, box: Box, rows: InputRows, seen: Mapping[int, Column]
    ) -> tuple[list[Column], Column, Column]:
        """The outputs of a conditional of which some are `seen`, with log densities and misses."""

    def require_work(self, box: Box, particles: float) -> None:
        if self._spent + particles > self._limit:
            raise TooLargeError(
                f"Conditioning on {', '.join(box.input_labels[: box.given])} would take more than "
                f"{self._limit:,} inner draws. Give the kernels above it densities, as scipy.stats "
                f"distributions, or give the conditional a version."
            )

    def room(self, box: Box) -> int:
        """How many particles to hold at once."""
        return max(min(BLOCK, available() // (4 * _bytes(box))), 2)

    def cost(self, box: Box) -> int:
        """About how many draws a particle takes: many, if it needs an inference of its own."""
        return 128 if self.feeding(box) else 1

    def feeding(self, box: Box) -> list[Node]:
        """The occurrences in the source of a conditional on which inner conditionals depend."""
        source = source_of(box)
        return above(source, [w for n in source.nodes if n.box not in self.draws for w in n.inputs])

    def blocks(self, box: Box, rows: int, each: int) -> Iterator[Column]:
        """The numbers of the rows, in blocks that fit in memory with `each` particles a row."""
        require(_bytes(box) * each, f"{each:,} inner draws", "Raise it with mc.memory_budget.")
        step = max(self.room(box) // each, 1)
        for start in range(0, rows, step):
            yield np.arange(start, min(start + step, rows))

    def draw(self, box: Box, rows: InputRows) -> list[Column]:
        """The outputs of a box in each row."""
        if box in self.draws:
            return self.draws[box].draw(self.rng, len(rows), rows.columns)
        return self.posterior(box, rows)

    def log_density(self, box: Box, rows: InputRows, made: list[Column]) -> Column | None:
        """That of some outputs of a box, if it has one."""
        if box not in self.draws:
            return None
        return self.draws[box].observe(self.rng, len(rows), rows.columns, made, poles=True).logs

    def run(self, wiring: Wiring, rows: InputRows, heavy: set[int] | None = None) -> list[Column]:
        """The outputs of a reduced diagram, drawn for each row. Wires end with their last use.

        `heavy` gains the positions of the outputs whose laws show a tail too heavy to average.
        """
        last_use = {wire: i for i, node in enumerate(wiring.nodes) for wire in node.inputs}
        last_use.update(dict.fromkeys(wiring.outputs, -1))
        wires = list(rows.columns)
        for i, node in enumerate(wiring.nodes):
            wires += self.draw(node.box, rows.of(wires, node.inputs))
            if heavy is not None and last_use.get(node.start) == -1:
                heavy |= self.heavy_outputs(wiring, node, wires)
            for wire in node.inputs:
                if last_use[wire] == i:
                    wires[wire] = np.empty(0)
        return own_arrays(wires, wiring.outputs)

    def heavy_outputs(self, wiring: Wiring, node: Node, wires: Sequence[Column]) -> set[int]:
        """The positions of the outputs that `node` draws from a law with too heavy a tail."""
        made = {at for at, wire in enumerate(wiring.outputs) if wire in node.outputs}
        draw, reads = self.draws.get(node.box), [wires[wire] for wire in node.inputs]
        return made if made and draw and draw.has_heavy_tail(reads, wires[node.start]) else set()

    def masses(self, box: Box, rows: InputRows) -> tuple[list[Column], Column] | None:
        """The states of a box and their chances in each row, if it has few."""
        found = None
        if box in self.draws and box not in self._many_states:
            found = self.draws[box].masses(len(rows), rows.columns)
        if found is None:
            self._many_states.add(box)
        return found

    def weigh_each(
        self, box: Box, rows: InputRows, which: Column, each: int
    ) -> Iterator[tuple[Column, Particles]]:
        """Some of the rows `which` at a time, with runs of particles: `each` for a row in all."""
        width = min(each, LONGEST_RUN)
        for block in self.blocks(box, len(which), width):
            repeated = rows.take(np.repeat(which[block], width))
            for _ in range(-(-each // width)):
                yield which[block], self.weigh(box, repeated)

    def weigh(
        self,
        box: Box,
        rows: InputRows,
        kept: Mapping[int, Column] | None = None,
        propose: Callable[[Node, InputRows], list[Column]] | None = None,
    ) -> Particles:
        """One particle of the source of a conditional for each row.

        With `kept`, hidden wires that have a density are scored, and take its values if it has any.
        `propose` draws those that have many values, in place of their boxes.
        """
        source, n = source_of(box), len(rows)
        self.require_work(box, n)
        self._spent += n
        self._report(self._spent)
        seen = list(zip(known_wires(source, box.given), rows.columns))
        particles = Particles(list(rows.columns[box.given :]), np.zeros(n), np.zeros(n))
        wires, evidence, peak = particles.wires, dict(seen), 0.0
        for node in source.nodes:
            reads, logs = rows.of(wires, node.inputs), None
            points = {i: evidence[w] for i, w in enumerate(node.outputs) if w in evidence}
            if not points and (found := self.masses(node.box, reads)):
                made, logs = self._state(node, *found, kept, particles.priors)
            elif not points and kept is not None:
                made = self._scored(node, reads, kept, particles.priors)
            elif not points and propose:
                made = propose(node, reads)
            elif points and node.box not in self.draws:
                made, logs, misses = self.observe(node.box, reads, points)
                particles.misses, peak = particles.misses + misses, np.inf
            elif len(points) == len(node.outputs):
                draw, values = self.draws[node.box], [*points.values()]
                made, logs, height = draw.observe(self.rng, n, reads.columns, values, bool(kept))
                peak += height
            else:
                made = self.draw(node.box, reads)
            wires += made
            if logs is not None:
                particles.log_densities = particles.log_densities + logs
            else:
                for position, column in points.items():
                    particles.meet(node.start + position, column)
        self.peaks[box] = max(peak, self.peaks.get(box, peak))
        for wire, column in seen:
            if column is not evidence[wire]:  # the same wire was given twice
                particles.misses = particles.misses + ~same_rows(evidence[wire], column)
        return particles

    def _state(
        self,
        node: Node,
        states: list[Column],
        chances: Column,
        kept: Mapping[int, Column] | None,
        priors: dict[Node, Column],
    ) -> tuple[list[Column], Column]:
        """Hidden states, and the log weight that they bring.

        They are proposed partly uniformly, or evidence for a rare one would go unnoticed.
        """
        uniform = (chances > 0) / (chances > 0).sum(axis=1, keepdims=True)
        proposal = (1 - UNIFORM_SHARE) * chances + UNIFORM_SHARE * uniform
        rows, possible = np.arange(len(chances)), np.ones(len(chances), bool)
        picks = categorical.draw(proposal, rows, self.rng.random(len(rows)))
        if kept and node.start in kept:
            same = np.all([kept[w][:, None] == s for w, s in zip(node.outputs, states)], axis=0)
            possible = (same & (chances > 0)).any(axis=1)
            picks = np.where(possible, same.argmax(axis=1), picks)
        logs = np.log(proposal[rows, picks])
        if kept is not None:
            priors[node] = np.where(possible, logs, -np.inf)
        return [column[picks] for column in states], np.log(chances[rows, picks]) - logs

    def _scored(
        self, node: Node, reads: InputRows, kept: Mapping[int, Column], priors: dict[Node, Column]
    ) -> list[Column]:
        """Other hidden values, whose log density goes into `priors` if they have one."""
        made = [kept[wire] for wire in node.outputs if wire in kept] or self.draw(node.box, reads)
        if (scores := self.log_density(node.box, reads, made)) is not None:
            priors[node] = scores
            if not (inside := scores > -np.inf).all():  # later boxes must get valid values
                made = [either(inside, *pair) for pair in zip(made, self.draw(node.box, reads))]
        return made
