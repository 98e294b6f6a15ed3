"""What a `Sampler` makes of a diagram: a kernel that gives draws and densities."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from markovcat.backends.finite.table import Table
from markovcat.backends.sampler.abduction import abduced
from markovcat.backends.sampler.enumeration import enumerate_cases
from markovcat.backends.sampler.inference import Inference
from markovcat.backends.sampler.kernels import Draw
from markovcat.backends.sampler.modes import misses_modes
from markovcat.backends.sampler.particles import BATCHES, InputRows
from markovcat.backends.sampler.positivity import require_support
from markovcat.backends.sampler.reduction import above, pieces, source_of
from markovcat.backends.samples import UNSEEN, Column, MonteCarlo, Samples, check_count, generator
from markovcat.backends.soft_interventions import settle_switches
from markovcat.errors import MarkovError
from markovcat.memory import memory_budget, require_draws
from markovcat.names import listing, unknown
from markovcat.progress import Progress, working
from markovcat.result import Result
from markovcat.wiring.core import Box, Wiring

DRAWS_FOR_A_MEAN = 100_000
MOST_ATOMS = 1000
FEWEST_EFFECTIVE, ENOUGH_EFFECTIVE = 100, 1000  # between them, a tenth of the draws will do


@dataclass(frozen=True)
class Simulation(Result):
    """A kernel to draw from: a wiring of drawable boxes, given its last `given` outputs.

    A box that is not in `draws` is a conditional, which is inferred from its source.
    `values` and `evidence` hold what is already known of the inputs and of those outputs.
    """

    wiring: Wiring
    draws: Mapping[Box, Draw]
    values: Mapping[int, Any] = field(default_factory=dict)
    given: int = 0
    evidence: Mapping[int, Any] = field(default_factory=dict)
    conditions_first: bool = False
    asked: Mapping[str, Any] = field(default_factory=dict)  # the states of outputs, for `float`

    @property
    def outputs(self) -> tuple[str, ...]:
        """The labels of the columns that it draws."""
        return self.wiring.output_labels[: len(self.wiring.cod) - self.given]

    @property
    def inputs(self) -> tuple[str, ...]:
        """What `sample` needs a value for."""
        return tuple(label for _, _, label in self._open_ports())

    def _open_ports(self) -> list[tuple[bool, int, str]]:
        """Whether each is a condition, its position among its kind, and its label."""
        conditions = self.wiring.output_labels[len(self.outputs) :]
        first = [
            (False, *p) for p in enumerate(self.wiring.input_labels) if p[0] not in self.values
        ]
        second = [(True, *p) for p in enumerate(conditions) if p[0] not in self.evidence]
        return second + first if self.conditions_first else first + second

    def asking(self, values: Mapping[str, Any]) -> Simulation:
        ports = {label: (is_condition, at) for is_condition, at, label in self._open_ports()}
        inputs, evidence = dict(self.values), dict(self.evidence)
        asked = dict(self.asked)
        for name, value in values.items():
            if name in ports:
                is_condition, position = ports[name]
                (evidence if is_condition else inputs)[position] = value
            elif name in self.outputs:
                asked[name] = self._state(self.outputs.index(name), value)
            else:
                raise unknown("port", name, self.inputs + self.outputs, "of this simulation")
        return replace(self, values=inputs, evidence=evidence, asked=asked)

    def _state(self, output: int, value: Any) -> Any:
        """A value of an output as the table that makes it spells it, if a table does."""
        wire = self.wiring.outputs[output]
        if wire >= len(self.wiring.dom):
            box, _, start = self.wiring.nodes[self.wiring.writers[wire]]
            if box in self.draws and isinstance(table := self.draws[box].kernel, Table):
                space = table.spaces[len(box.dom) + wire - start]
                return space.states[space.index(value)]
        return value

    @cached_property
    def probability(self) -> MonteCarlo:
        """That of the states which a question gave its outcomes, in seeded draws."""
        if free := [name for name in self.inputs + self.outputs if name not in self.asked]:
            raise MarkovError(
                f"The simulation is not one number. Give {listing(free)} a value in the question, "
                f"or call .sample(n, ...)."
            )
        draws = self.sample(DRAWS_FOR_A_MEAN, seed=0)
        for name in self.asked:
            if draws[name].dtype.kind == "f" and len(np.unique(draws[name])) > MOST_ATOMS:
                raise MarkovError(
                    f"{name!r} is continuous, so one value of it has no probability. Ask for its "
                    f"distribution, without the value."
                )
        return draws.probability(dict(self.asked))

    def __float__(self) -> float:
        return float(self.probability)

    def expectation(self, values: Mapping[str, Any] | None = None) -> MonteCarlo:
        """The mean of the only output in seeded draws, with its standard error."""
        return self.asking(values or {}).sample(DRAWS_FOR_A_MEAN, seed=0).mean()

    def sample(
        self,
        n: int,
        *inputs: Any,
        seed: Any = None,
        per_draw: bool = False,
        progress: Progress = None,
    ) -> Samples:
        """An array of `n` draws for each output, at one value for each input.

        With `per_draw`, each input is instead an array with a value for each draw.
        """
        n = check_count(n)
        require_draws(n, len(self.wiring.dom) + len(self.wiring.cod))
        wiring, rows = self._at(n, inputs, per_draw)
        with self._inference(rows, seed, progress) as inference:
            weighted = self.given and not per_draw
            if weighted and (found := self._weighted(inference, wiring, rows)):
                return found
            if self.given and (solved := abduced(inference, wiring, rows)):
                wiring = solved
                if weighted and (found := self._weighted(inference, wiring, rows)):
                    return found
            require_support(inference, wiring, rows)
            drawn = inference.run(inference.reduced(wiring), rows, heavy := set[int]())
            samples = Samples(drawn, self.outputs, rows.batches if inference.shared else None)
            samples.heavy = frozenset(heavy)
            return samples

    def density(
        self,
        points: Any,
        *inputs: Any,
        n: int = 32_000,
        seed: Any = None,
        progress: Progress = None,
    ) -> MonteCarlo:
        """The density of the only output at a point, or at each of an array of points.

        For several outputs, `points` is a tuple with an entry for each. A conditional's density is
        the joint one over that of its conditions (Remark 4.6). Each takes `n` draws or more.
        """
        least, n, cut = check_count(n) // BATCHES, BATCHES, len(self.outputs)
        several = cut > 1 and isinstance(points, tuple | list)
        parts = [np.asarray(part) for part in (points if several else [points])]
        if len(parts) != cut:
            raise MarkovError(f"Give a tuple with points for each of {listing(self.outputs)}.")
        wiring, rows = self._at(n, inputs, per_draw=False)
        with self._inference(rows, seed, progress) as inference:
            require_support(inference, wiring, rows)
            shapes = [c.shape[1:] for c in inference.run(inference.reduced(wiring), rows.take([0]))]
            shape, parts = _flattened(parts, shapes, self.outputs)
            count = len(parts[0])
            require_draws(n * count, len(wiring.dom) + cut)
            source = wiring.nodes[0].box.source if self.given else wiring
            joint = inference.reduced(source or wiring)
            known = [*joint.outputs[cut:], *range(len(joint.dom))]
            if len(set(known) | set(joint.outputs[:cut])) < len(set(known)) + cut:
                raise MarkovError("An output is the copy of another wire, so there is no density.")
            seen = dict(zip(known, rows.columns))
            tiled = rows.take(np.tile(np.arange(n), count))
            both = dict(zip(known, tiled.columns))
            both |= {wire: np.repeat(part, n, axis=0) for wire, part in zip(joint.outputs, parts)}
            over, under = pieces(joint, both), pieces(joint, seen)
            logs, variance = np.zeros(count), np.zeros(count)
            for sign, factors, others, columns, batches in (
                (1, over, under, both, tiled.batches),
                (-1, under, over, seen, rows.batches),
            ):
                for box, reads, _ in factors:
                    if not any((box, reads) == other[:2] for other in others):
                        at = InputRows([columns[wire] for wire in reads], batches)
                        log_mean, noise = _mean_of_logs(
                            inference.log_evidence(box, at, least)[0], n
                        )
                        logs, variance = logs + sign * log_mean, variance + noise
        value, error = np.exp(logs).reshape(shape), np.sqrt(variance).reshape(shape)
        return MonteCarlo(value[()], np.where(value, value * error, UNSEEN / n / max(least, 1))[()])

    def _at(self, n: int, inputs: Sequence[Any], per_draw: bool) -> tuple[Wiring, InputRows]:
        """The diagram to run, in which any conditions are inputs, and `n` rows of its inputs."""
        ports = self._open_ports()
        if len(inputs) != len(ports):
            raise MarkovError(
                f"Got {len(inputs)} values, but the inputs are {listing(self.inputs)}. Give one "
                f"value for each, and the seed as seed=."
            )
        if per_draw and any(np.shape(value)[:1] != (n,) for value in inputs):
            raise MarkovError(f"per_draw needs {n} values for each input.")
        values, evidence, columns = dict(self.values), dict(self.evidence), dict[int, Column]()
        for (is_condition, position, _), value in zip(ports, inputs):
            if per_draw:
                columns[position if is_condition else self.given + position] = np.array(value)
            else:
                (evidence if is_condition else values)[position] = value
        wiring = settle_switches(self.wiring, values)
        if self.given:
            wiring = Box.defined(wiring, self.given).wiring
        for port, value in (evidence | {self.given + i: v for i, v in values.items()}).items():
            columns[port] = _repeated(value, n, wiring.labels[port])
        return wiring, InputRows.independent([columns[port] for port in sorted(columns)], n)

    @contextmanager
    def _inference(self, rows: InputRows, seed: Any, progress: Progress) -> Iterator[Inference]:
        with memory_budget(), working("Drawing", progress=progress) as report:
            yield Inference(self.draws, generator(seed), len(rows), report)

    def _weighted(self, inference: Inference, wiring: Wiring, rows: InputRows) -> Samples | None:
        """Draws by likelihood weighting, if nothing is exact and the weights do not collapse."""
        box, row, draws = wiring.nodes[0].box, rows.take([0]), inference.draws
        if box in draws or all(
            max(reads) < len(wiring.dom)
            and enumerate_cases(inference, piece, row.of(row.columns, reads))
            for piece, reads, _ in inference.reduced(wiring).nodes
            if piece not in draws
        ):
            return None
        if any(node.box not in draws for node in source_of(box).nodes):
            require_support(inference, wiring, rows)  # weights vouch only for the outer evidence
            box = Box.defined(inference.reduced(source_of(box)), self.given)
        require_draws(len(rows), 2 * len(self.wiring.types))
        particles = inference.weigh(box, rows)
        logs = particles.log_weights
        if (top := logs.max(keepdims=True)) == -np.inf or inference.shared:
            return None
        weights = np.exp(logs - top)
        total, squares = weights.sum(), weights @ weights
        rejection = total == squares  # exact, however few draws it keeps
        needed = max(FEWEST_EFFECTIVE, 0 if rejection else min(len(rows) / 10, ENOUGH_EFFECTIVE))
        count = np.full(1, len(rows))
        if total**2 < needed * squares or misses_modes(
            inference, box, row, top, top + np.log(total / count), count
        ):
            return None
        samples = Samples.weighted(particles.targets(box), self.outputs, weights, inference.rng)
        source = source_of(box)  # evidence may cut the tail of what lies above it
        for node in set(source.nodes).difference(above(source, source.outputs[-self.given :])):
            samples.heavy |= inference.heavy_outputs(source, node, particles.wires)
        return samples

    def __repr__(self) -> str:
        if not self.inputs and len(self.asked) == len(self.outputs) > 0:
            return str(self.probability)
        arguments = ", ".join(["n", *self.inputs, "seed=..."])
        return f"<Simulation of {listing(self.outputs)}: call .sample({arguments})>"


def _repeated(value: Any, n: int, label: str) -> Column:
    with suppress(ValueError):  # rows of different lengths
        array = np.asarray(value)
        if value is not None and not (array.dtype.kind == "f" and np.isnan(array).any()):
            return np.repeat(array[None], n, axis=0)
    raise MarkovError(f"The value of {label!r} is {value!r}. Give a number, a vector or a state.")


def _flattened(
    parts: Sequence[Column], shapes: Sequence[tuple[int, ...]], labels: Sequence[str]
) -> tuple[tuple[int, ...], list[Column]]:
    """The shape of a grid of points, and a column of them for outputs that have these `shapes`."""
    try:
        grids = [part.shape[: part.ndim - len(own)] for part, own in zip(parts, shapes)]
        grid = np.broadcast_shapes(*grids)
        columns = [np.broadcast_to(p, grid + s).reshape(-1, *s) for p, s in zip(parts, shapes)]
        if len(columns[0]):
            return grid, columns
    except ValueError:
        pass
    raise MarkovError(f"These are no points of {listing(labels)}, whose shapes are {shapes}.")


def _mean_of_logs(logs: Column, n: int) -> tuple[Column, Column]:
    """For each run of `n` logarithms, the log of the mean and its relative squared error.

    Tempering adapts to its particles, which biases each estimate by about its relative variance.
    """
    logs = logs.reshape(-1, n)
    top = np.nan_to_num(logs.max(axis=1), neginf=0)
    values = np.exp(logs - top[:, None])
    mean = values.mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.nan_to_num(values.var(axis=1, ddof=1) / mean**2)
        return top + np.log(mean), variance / n + variance**2
