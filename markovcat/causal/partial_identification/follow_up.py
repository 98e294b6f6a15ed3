"""Bounds that nobody asked for: after a "no" with data in hand, and at empty strata.

This is optional work, so whatever stops it leaves the first answer as it was.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from markovcat.causal.identification.question import Question
from markovcat.causal.network import Network
from markovcat.causal.partial_identification.bounds import bounds_table, find_bounds
from markovcat.causal.partial_identification.result import Bounds, BoundsTable
from markovcat.errors import MarkovError
from markovcat.estimation.difference import EstimatedNumber
from markovcat.estimation.discrete import EstimatedTable
from markovcat.estimation.family import Estimate
from markovcat.keywords import advice
from markovcat.questions.terms import Contrast, Term

SHOWN_ENTRIES = 32
SLACK = 1e-9
REMARK = "The bounds at empty strata were narrowed by a program over response types."


def bounds_of(
    model: Network, question: Term | Contrast, keywords: Mapping[str, Any]
) -> Bounds[Network] | BoundsTable[Network]:
    """The bounds on a number, or on each entry of a small table."""
    if isinstance(question, Term) and question.axes:
        return bounds_table(model, question, keywords, SHOWN_ENTRIES)
    return find_bounds(model, question, keywords)


def _unasked(asked: Question, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of an estimate, for bounds from the same laws and without an interval."""
    return {**keywords, "interval": False, "listed": asked.listed}


def consolation(asked: Question, question: Term | Contrast, keywords: Mapping[str, Any]) -> str:
    """What the data still tell of a question that is not identified, to end an error with."""
    with suppress(MarkovError):
        found = bounds_of(asked.model, question, _unasked(asked, keywords) | {"family": None})
        way = advice("model.bounds", "'markovcat bounds'")
        return f"\nThe data still bound it, as {way} shows:\n{found}"
    return ""


def _within(found: Bounds, low: float, high: float) -> tuple[float, float]:
    """The program's bounds, if they refine those of the formula. A sample may set them apart."""
    if found.lower is None or found.upper is None or found.refutation:
        return low, high
    lower, upper = float(found.lower), float(found.upper)
    if lower < low - SLACK or upper > high + SLACK:
        return low, high
    return lower if lower > low + SLACK else low, upper if upper < high - SLACK else high


def sharpen_number(
    found: EstimatedNumber, asked: Question, question: Term | Contrast, keywords: Mapping[str, Any]
) -> None:
    """Narrow the bounds of a number. A formula takes each use of an empty stratum by itself."""
    with suppress(MarkovError):
        bounds = find_bounds(asked.model, question, _unasked(asked, keywords), quick=True)
        if (ends := _within(bounds, *found.bounds)) != found.bounds:
            found.narrow(ends, REMARK)


def sharpened_table(
    found: Estimate, asked: Question, term: Term, keywords: Mapping[str, Any]
) -> Estimate:
    """A table with narrower bounds on its entries, where the program has them."""
    # The axes of a counterfactual are ports such as X=0, which a program does not know.
    variables = asked.model.graph.parents.keys()
    if not isinstance(found, EstimatedTable) or not {*found.axes} <= variables:
        return found
    term = replace(term, mean=False).restated(lambda *_: None)
    lower, upper = found.lower.copy(), found.upper.copy()
    with suppress(MarkovError):
        entries = bounds_table(
            asked.model, term, _unasked(asked, keywords), SHOWN_ENTRIES, quick=True
        )
        for place in map(tuple, np.argwhere(lower != upper)):
            at = {axis: states[i] for (axis, states), i in zip(found.states.items(), place)}
            lower[place], upper[place] = _within(entries[at], lower[place], upper[place])
    if (lower == found.lower).all() and (upper == found.upper).all():
        return found
    return found.narrowed(lower, upper, REMARK)
