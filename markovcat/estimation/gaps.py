"""What it assumes to fit each box on the rows that are complete for it, and whether that can hold.

Such a fit is right if the box's outputs are independent of its gaps, given its inputs. The data
contradict that if the gaps depend on another measured variable, and so do the outputs. The box is
then split in two, so as to condition on that variable, or the estimate is refused.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from math import prod

import numpy as np

from markovcat.data.dataset import Dataset
from markovcat.data.datasets import Data, read_data
from markovcat.data.options import Options
from markovcat.data.source import Array, Source
from markovcat.data.variables import DataVariable, NeedsFamily, is_measurement
from markovcat.data.weighted_rows import WeightedRows
from markovcat.errors import MarkovError
from markovcat.estimation.nuisances import Nuisance, is_nested
from markovcat.estimation.uncertainty.influence import Influence
from markovcat.keywords import keyword
from markovcat.names import in_words, independence_text, listing
from markovcat.notation.formulas import box_name
from markovcat.questions.laws import Law
from markovcat.regression.basis import Expansion, Feature, Transform, multiplied
from markovcat.wiring.core import Box, Builder, Wiring
from markovcat.wiring.substitution import replace_boxes

# In standard errors. Using a variable needlessly costs little, and refusing needlessly costs much.
TO_USE, TO_REFUSE = 3.0, 4.0
LEAST_CORRELATION = 0.02
MOST_ROWS = 100_000
MOST_REMEMBERED = 64  # columns whose features are kept from test to test


def has_gaps(nuisance: Nuisance, data: Data) -> bool:
    """Whether a box loses rows in a way that the graph's indicators do not account for.

    That does not matter for a box that any state may stand for.
    """
    law = nuisance.law
    gaps = [n for n in nuisance.columns if n in data.sets[law].missing and n not in law.proxies]
    if gaps and law.proxies:
        raise MarkovError(
            f"{listing(gaps)} has gaps, but no indicator. Give it one in the graph and a star in "
            f"the law, as the others have."
        )
    return nuisance.box.kind != "closing" and bool(gaps)


def assumption(nuisance: Nuisance, data: Data) -> str:
    """A sentence, and then the same in symbols, such as `Y ⊥ gaps in Y | X, Z`."""
    gaps = [name for name in nuisance.columns if name in data.sets[nuisance.law].missing]
    outputs, given = nuisance.box.cod, nuisance.given
    among = f" among rows with the same {in_words(given)}" if given else ""
    symbols = independence_text(outputs, [f"gaps in {', '.join(gaps)}"], given)
    return f"gaps in {in_words(gaps)} say nothing about {in_words(outputs)}{among}: {symbols}"


def read_as_it_comes(law: Law, source: Source, names: Sequence[str], options: Options) -> Dataset:
    """Some columns as states if all of them can be, and otherwise with numbers as measurements."""
    arguments = {law: source}, {law: names}, ()
    try:
        return read_data(*arguments, options).sets[law]
    except NeedsFamily:
        return read_data(*arguments, replace(options, numbers="measurements")).sets[law]


def read_with_others(law: Law, source: Source, names: Sequence[str], options: Options) -> Dataset:
    """The columns `names`, with every other variable of the law that the table has and can read."""

    def read(columns: Sequence[str]) -> Dataset:
        return read_as_it_comes(law, source, [*names, *columns], options)

    if options.numbers == "states":  # that was said of the estimand's columns only
        options = replace(options, numbers=None)
    others = [name for name in law.measured if name in source and name not in names]
    with suppress(MarkovError):
        return read(others)
    readable = []
    for name in others:
        with suppress(MarkovError):
            read([name])
            readable.append(name)
    with suppress(MarkovError):
        return read(readable)
    return read([])


def _rough(rows: WeightedRows, variables: Mapping[str, DataVariable], name: str) -> Array:
    """A line and a few curves in one column. They mean nothing in its gaps."""
    column, seen = rows.columns[name].astype(float), rows.weights_of([name]) > 0
    column[~seen] = column[seen.argmax()]
    feature = Feature(column[seen], variables[name].cells is not None, 4)
    return Expansion([feature], column[:, None])[Transform(0, "rough")]


class GapCheck:
    """Tests of the gaps of one table against its other columns, by partial correlation."""

    def __init__(self, table: Dataset) -> None:
        self.variables, self.rows = table.variables, table.units
        self.survey = table.evident_kind != "counts"
        if (size := len(self.rows)) > MOST_ROWS:
            self.rows = self.rows.take(np.random.default_rng(0).permutation(size)[:MOST_ROWS])
        self._rough = lru_cache(MOST_REMEMBERED)(partial(_rough, self.rows, self.variables))

    def _features(self, kept: Array, names: Sequence[str]) -> Array:
        """A row for each feature of some columns, at the rows `kept`."""
        return np.concatenate([self._rough(name) for name in names]).compress(kept, axis=1)

    def _residuals(self, kept: Array, rows: WeightedRows, y: Array, given: Sequence[str]) -> Array:
        """From the means in each stratum if they are few, and otherwise from an additive fit."""
        weights, strata = rows.weights, prod(len(np.unique(rows.columns[n])) for n in given)
        cases = len(rows) if self.survey and rows.size is None else weights.sum()
        if not given:
            return np.asarray(y - (y @ weights / weights.sum())[:, None])
        if strata <= cases / 10:
            codes = {n: np.unique(rows.columns[n], return_inverse=True)[1] for n in given}
            cell = WeightedRows(codes).combinations(given)[1]
            sums = np.array([np.bincount(cell, weights * feature) for feature in y])
            return np.asarray(y - (sums / np.bincount(cell, weights))[:, cell])
        x = np.vstack([np.ones(len(rows)), self._features(kept, given)])
        gram = (x * weights) @ x.T
        gram += 1e-9 * gram[0, 0] * np.eye(len(gram))
        return np.asarray(y - np.linalg.solve(gram, x @ (y * weights).T).T @ x)

    def _dependence(self, kept: Array, y: Array, name: str, given: Sequence[str]) -> float:
        """How many standard errors from independence the features `y` and a variable are."""
        columns = {each: self.rows.columns[each] for each in (name, *given)}
        rows = replace(self.rows, columns=columns, gaps={}).take(kept)
        residuals = self._residuals(kept, rows, np.vstack([y, self._features(kept, [name])]), given)
        spread = np.sqrt(residuals**2 @ rows.weights / rows.weights.sum())
        scaled = residuals / np.where(spread > 1e-5, spread, np.inf)[:, None]
        products = multiplied([scaled[: len(y)], scaled[len(y) :]]).T
        influence = Influence.of(rows, products, self.survey)
        sums, errors = rows.weights @ products, np.sqrt(influence.counts @ influence.values**2)
        material = np.abs(sums) > LEAST_CORRELATION * rows.weights.sum()
        return float((np.abs(sums[material]) / errors[material]).max(initial=0))

    def causes(
        self, nuisance: Nuisance, gaps: Sequence[str], given: Sequence[str], least: float
    ) -> list[str]:
        """The variables on which both the gaps in some columns and the box's outputs depend."""
        outputs = nuisance.box.cod

        def is_cause(name: str) -> bool:
            kept = self.rows.weights_of([*given, name]) > 0
            seen = self.rows.seen(gaps)[None, kept]
            if seen.all() or not seen.any() or self._dependence(kept, seen, name, given) < least:
                return False
            kept &= self.rows.seen(nuisance.columns)
            if name in outputs or not kept.any():
                return name in outputs
            return (
                self._dependence(kept, self._features(kept, outputs), name, nuisance.given) >= least
            )

        others = set(nuisance.law.measured) - set(nuisance.given)
        return [name for name in self.rows.columns if name in others and is_cause(name)]

    def require_unrelated(self, nuisance: Nuisance, names: Sequence[str], term: str) -> None:
        """Refuse to drop the rows that lack one of `names`, if their outputs plainly differ."""
        lacking = [name for name in names if name in self.rows.gaps]
        whole = [name for name in nuisance.given if name not in lacking]
        if lacking and (causes := self.causes(nuisance, lacking, whole, TO_REFUSE)):
            raise MarkovError(
                f"Whether {listing(lacking)} is missing depends on {listing(causes)}, so the "
                f"complete rows would give a biased {term}. Impute the missing values, or "
                f"remove those rows yourself if the effect among the others is what you want."
            )

    def remedy(self, nuisance: Nuisance, discrete: bool) -> list[str]:
        """The variables that a box must be fitted within. It is refused if none would serve."""
        term = box_name(nuisance.box)
        self.require_unrelated(nuisance, nuisance.given, term)
        causes = self.causes(nuisance, nuisance.box.cod, nuisance.given, TO_USE)
        if set(causes) >= set(nuisance.box.cod):
            raise MarkovError(
                f"The gaps in {listing(nuisance.box.cod)} depend on each other's values, so the "
                f"complete rows would give a biased {term}. Impute the missing values."
            )
        if discrete and (measured := [n for n in causes if self._is_measurement(n)]):
            raise MarkovError(
                f"The gaps in the rows of {term} depend on the measurement {listing(measured)}, "
                f"and so does that term. Pass {keyword('family', 'learned')} to allow for it."
            )
        return causes

    def _is_measurement(self, name: str) -> bool:
        values = np.unique(self.rows.complete([name]).columns[name]).tolist()
        return self.variables[name].cells is None and is_measurement(values, len(self.rows))


def require_complete_rows_to_serve(
    law: Law, source: Source, given: Sequence[str], options: Options
) -> None:
    """Refuse to drop the rows with a gap, if that plainly depends on more than `given`."""
    names = (*law.intervened, *law.given, *law.measured)
    table = read_data({law: source}, {law: names}, (), replace(options, keep_gaps=True)).sets[law]
    box = Box("", tuple(given), tuple(name for name in names if name not in given))
    GapCheck(table).require_unrelated(Nuisance(box, law, (*range(len(given)),)), names, "answer")


def split(box: Box, first: Sequence[str]) -> Wiring:
    """The same term as P(first | inputs) and then P(its other outputs | first, inputs)."""
    source = box.source or box.wiring
    (law,) = source.nodes
    wires, cut = dict(zip(law.box.cod, law.outputs)), len(box.cod)
    conditions, rest = source.outputs[cut:], [name for name in box.cod if name not in first]
    before = [*map(wires.__getitem__, first), *conditions]
    builder = Builder(box.dom, box.input_labels)
    drawn = builder.add(Box.defined(source.select(before), len(conditions)), builder.inputs)
    after = Box.defined(source.select([*map(wires.__getitem__, rest), *before]), len(before))
    made = dict(zip([*first, *rest], [*drawn, *builder.add(after, [*drawn, *builder.inputs])]))
    return builder.finish([made[name] for name in box.cod])


def rewritten(wiring: Wiring, images: Mapping[Box, Wiring]) -> Wiring:
    """An estimand with diagrams in place of some of its terms, also inside its nested boxes."""
    nested = {
        box: Box.defined(rewritten(box.source, images), box.given, box.kind).wiring
        for box, _, _ in wiring.nodes
        if box.source and is_nested(box)
    }
    return replace_boxes(wiring, {**images, **nested})
