"""Evidence on a function of continuous noise, which no draw would ever hit.

If `y = f(parents, u)` is monotone in a wire `u` that has a density, then so has `y` off its atoms,
by a change of variables. The diagram is rewritten to draw `y` first and solve for `u`. Where `f`
is flat in `u`, as `max(u, v)` is below `v`, it is solved for the next noise instead.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from markovcat.backends.gaussian.normal import Normal
from markovcat.backends.sampler.kernels import Declared, Draw
from markovcat.backends.sampler.particles import InputRows, WeightedRun
from markovcat.backends.sampler.reduction import known_wires, source_of
from markovcat.backends.sampler.scipy_laws import is_continuous_number, quantiles
from markovcat.backends.samples import Column, close
from markovcat.errors import MarkovError
from markovcat.wiring.core import Box, Node, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, needed, parts_of, writers_of

# The noise is sought between its quantiles at these normal scores.
SCORES = np.linspace(-12, 12, 193)
HALVINGS, TRIAL_DRAWS, NUDGE = 16, 256, 1 + 1e-8

WireColumns: TypeAlias = Mapping[int, Column]


class NoiseEquation(NamedTuple):
    """A function of the wires `reads`, to be solved for the one that `source` makes."""

    function: Draw
    reads: tuple[int, ...]
    noise: Draw
    source: Node

    @property
    def parents(self) -> list[int]:
        """The other wires that the function reads, and those that the noise does."""
        return [wire for wire in self.reads + self.source.inputs if wire != self.source.start]

    def __call__(self, noise: Column, wires: WireColumns) -> Column:
        inputs = [noise if wire == self.source.start else wires[wire] for wire in self.reads]
        with np.errstate(all="ignore"):
            return self.function.draw(np.random.default_rng(0), len(noise), inputs)[0]

    def _law(self, n: int, wires: WireColumns) -> Any:
        from scipy import stats

        normal, causes = self.noise.kernel, [wires[wire] for wire in self.source.inputs]
        if isinstance(normal, Normal) and normal.mean.size == 1 and normal.is_positive:
            shift = np.column_stack(causes) @ normal.matrix[0] if causes else 0
            return stats.norm(normal.mean.item() + shift, normal.std.item())
        return self.noise.scipy_law(n, causes)

    def is_flat(self, wires: WireColumns) -> Column:
        """In which rows a slight change of the noise changes nothing."""
        noise = wires[self.source.start]
        return np.asarray(self(noise, wires) == self(noise * NUDGE, wires))

    def is_monotone(
        self, n: int, wires: WireColumns, others: Sequence[NoiseEquation] | None
    ) -> bool:
        """Whether it is so in each row. If `others` are given, they must cover where it is flat.

        It may also be flat at atoms, as a censored value is, and round to a constant in the tails.
        Levels that differ between the halves of the rows are no atoms: they have a density.
        """
        wires = {wire: np.repeat(column, len(SCORES), axis=0) for wire, column in wires.items()}
        if not is_continuous_number(law := self._law(n * len(SCORES), wires)):
            return False
        wires[self.source.start] = noise = quantiles(
            law, SCORES, np.tile(np.arange(len(SCORES)), n)
        )
        values = self(noise, wires)
        if values.ndim != 1 or values.dtype.kind != "f":
            return False
        values = values.reshape(n, -1)
        with np.errstate(invalid="ignore"):
            steps, levels = np.nan_to_num(np.diff(values)), values[:, :-1]
        rounds = ((steps != 0) & (abs(steps) < 1e-9 * abs(levels))).any(axis=1, keepdims=True)
        flat = (steps == 0) & np.isfinite(levels) & ((abs(SCORES[:-1]) <= 3) | ~rounds)
        for other in others or ():
            flat &= other.is_flat(wires).reshape(n, -1)[:, :-1]
        if others:  # a level that no input moves is an atom, even if only one row has it
            moved = {w: c * NUDGE if c.dtype.kind == "f" else c for w, c in wires.items()}
            flat &= self(noise * NUDGE, moved).reshape(n, -1)[:, :-1] != levels
        first, second = (set(levels[half][flat[half]]) for half in np.array_split(range(n), 2))
        monotone = ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).all()
        return bool(monotone) and (others is None or first == second)

    def solve(self, y: Column, wires: WireColumns) -> tuple[Column, Column]:
        """The noise that gives `y`, and the log density of `y`, by bisection."""
        law = self._law(len(y), wires)
        first, last = np.zeros(len(y), int), np.full(len(y), len(SCORES) - 1)
        low, median, high = (quantiles(law, SCORES, places) for places in (first, last // 2, last))
        at_low, at_high = self(low, wires), self(high, wires)
        sign = np.where(at_low < at_high, 1.0, -1.0)
        y, at_low, at_high = sign * y, sign * at_low, sign * at_high
        for step in range(len(SCORES).bit_length() + HALVINGS):
            place, middle = (first + last) // 2, (low + high) / 2
            if (coarse := last - first > 1).any():
                middle = np.where(coarse, quantiles(law, SCORES, place), middle)
            value = sign * self(middle, wires)
            if ((value < at_low) | (value > at_high)).any():
                raise MarkovError("it is not monotone in its noise, so evidence cannot be solved")
            flat = ((value == at_low) | (value == at_high)) & (low < middle) & (middle < high)
            if flat.any() and close(value[flat], y[flat]).any():
                raise MarkovError(
                    "its evidence is an atom for some of its inputs, but not for most"
                )
            above = value < y
            first, last = np.where(above, place, first), np.where(above, last, place)
            low, high = np.where(above, middle, low), np.where(above, high, middle)
            at_low, at_high = np.where(above, value, at_low), np.where(above, at_high, value)
            if step == HALVINGS:
                earlier = at_low, at_high
        with np.errstate(all="ignore"):
            slope = (at_high - at_low) / (high - low)
            jumps = at_high - at_low > (earlier[1] - earlier[0]) / 2
            found = (at_low < y) & (y <= at_high) & np.isfinite(slope) & ~jumps
            noise = np.where(found, low + (y - at_low) / slope, median)
            return noise, np.where(found, law.logpdf(noise) - np.log(slope), -np.inf)


class _Solved:
    """A function's output given its `parents`, and its noises given both.

    Each equation takes the points at which the earlier ones are flat, and reads plain draws of the
    noises that it does not solve for.
    """

    def __init__(self, equations: Sequence[NoiseEquation]) -> None:
        self.equations, self.noises = equations, [each.source.start for each in equations]
        self.parents = sorted({wire for each in equations for wire in each.parents})

    def solutions(self, y: Column, *parents: Column) -> tuple[Column, Column]:
        """The noises and the log density, with a row for each equation."""
        wires, noises, logs = dict(zip(self.parents, parents)), [], []
        for i, equation in enumerate(self.equations):
            noise, log = equation.solve(y, wires)
            point = wires | {equation.source.start: noise}
            flat = np.all([earlier.is_flat(point) for earlier in self.equations[:i]], axis=0)
            noises.append([point[wire] for wire in self.noises])
            logs.append(np.where(flat, log, -np.inf))
        return np.array(noises), np.array(logs)

    def output(self, rng: np.random.Generator, n: int, *parents: Column) -> Column:
        first, wires = self.equations[0], dict(zip(self.parents, parents))
        return first(first.noise.draw(rng, n, [wires[w] for w in first.source.inputs])[0], wires)

    def log_density(self, y: Column, *parents: Column) -> Column:
        return np.asarray(np.logaddexp.reduce(self.solutions(y, *parents)[1]))

    def solved(self, rng: np.random.Generator, n: int, *known: Column) -> tuple[Column, ...]:
        noises, logs = self.solutions(*known)
        if len(logs) == 1:
            return tuple(noises[0])
        return tuple(noises[(logs + rng.gumbel(size=logs.shape)).argmax(axis=0), :, range(n)].T)


def _solvable(equations: list[NoiseEquation], y: Column, wires: WireColumns) -> _Solved | None:
    """One equation that will do alone, or else all that are monotone, if they do together."""
    monotone = []
    for equation in equations:
        with suppress(MarkovError):  # it is undefined in the far tails, or draws hit the evidence
            if wires[equation.source.start].ndim == 1 and equation.is_monotone(len(y), wires, None):
                equation.solve(y, wires)
                if equation.is_monotone(len(y), wires, ()):
                    return _Solved([equation])
                monotone.append(equation)
    together = monotone[1:] and monotone[0].is_monotone(len(y), wires, monotone[1:])
    return _Solved(monotone) if together else None


def abduced(job: WeightedRun, conditional: Wiring, rows: InputRows) -> Wiring | None:
    """The same conditional, if any evidence can be solved for noise. `job` gets its new boxes."""
    box, rows = conditional.nodes[0].box, rows.take(np.arange(TRIAL_DRAWS) % len(rows))
    joint, inputs = source_of(box), InputRows(rows.columns[box.given :], rows.batches)
    seen = dict(zip(known_wires(joint, box.given), rows.columns))
    writers, taken, draws = writers_of(parts_of(joint)), set(seen), job.draws
    readers = Counter(wire for node in joint.nodes for wire in node.inputs)
    for function, reads, output in joint.nodes:
        y, equations = seen.get(output), []
        if y is None or y.ndim > 1 or y.dtype.kind not in "iuf" or len(function.cod) != 1:
            continue
        # A wire that few boxes read is the likeliest to be this one's own noise.
        for noise in sorted({*reads} - taken, key=readers.__getitem__):
            source = joint.nodes[joint.writers[noise]]
            others = needed(writers, range(len(joint.dom)), {*reads, *source.inputs} - {noise})
            drawn = len(source.outputs) == 1 and {function, source.box} <= draws.keys()
            if drawn and writers[noise] not in others:
                equations.append(NoiseEquation(draws[function], reads, draws[source.box], source))
        if not equations:
            continue
        read = [*reads, *(wire for each in equations for wire in each.source.inputs)]
        wires = dict(zip(read, job.run(job.reduced(joint.select(read)), inputs)))
        fixed = draws[function].is_function(len(y), [wires[wire] for wire in reads])
        if fixed and (solved := _solvable(equations, y, wires)):
            name, noises = f"{function.name}, solved for wires {solved.noises}", solved.noises
            dom, cod = (tuple(joint.types[w] for w in side) for side in (solved.parents, noises))
            forward, backward = Box(name, dom, function.cod), Box(name, function.cod + dom, cod)
            output_law = Declared(solved.output, log_density=solved.log_density)
            draws[forward] = Draw(forward, output_law, trusted=True)
            draws[backward] = Draw(backward, solved.solved, trusted=True)
            parents = tuple((wire, "drawn") if wire in noises else wire for wire in solved.parents)
            for wire in noises:
                writers[wire, "drawn"] = writers[wire]._replace(writes=((wire, "drawn"),))
                writers[wire] = Part(backward, (output, *parents), tuple(noises))
            writers[output] = Part(forward, parents, (output,))
            taken.update(noises)
    if len(taken) == len(seen):
        return None
    labels = dict[Key, str](enumerate(joint.labels))
    wiring = assemble(dict(enumerate(joint.dom)), writers, joint.outputs, labels)
    return Box.defined(replace(wiring, output_labels=joint.output_labels), box.given).wiring
