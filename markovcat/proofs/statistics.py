"""Sufficiency, ancillarity and adequacy as transitional independence (section 3.3).

A statistical model is a kernel from the parameters to the data. A statistic is a deterministic
diagram that reads the data. Each function takes the `backend` and options of `independent`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias, Unpack

import numpy as np

from markovcat.backends.finite.independence import determined_table, table_of
from markovcat.backends.finite.semirings import differ
from markovcat.backends.finite.spaces import Space
from markovcat.backends.protocol import Backend, as_backend
from markovcat.backends.samples import Column
from markovcat.errors import MarkovError
from markovcat.notation.formulas import box_name
from markovcat.proofs.independence import Independence, independent
from markovcat.proofs.interpreted import ExactIndependence, SampleOptions, SampleTest
from markovcat.syntax import to_wiring
from markovcat.wiring.calculus import after
from markovcat.wiring.core import Box, Wiring, type_text

StatisticVerdict: TypeAlias = Independence | ExactIndependence | SampleTest


def tabulate(function: Callable[..., Any], inputs: Iterable[Any], output: Any) -> Column:
    """The table of a function, given the states, or their number, of each input and the output.

    >>> tabulate(max, [2, 2], 2)[0].tolist()
    [[1, 0], [0, 1]]
    """
    spaces, values = [Space("an input", states) for states in inputs], Space("the output", output)
    places = [values.index(function(*x)) for x in product(*(space.states for space in spaces))]
    table = np.equal.outer(places, np.arange(values.size)).astype(int)
    return table.reshape(*(space.size for space in spaces), values.size)


def _with_statistic(model: object, statistic: object, whole: bool) -> tuple[Wiring, range, range]:
    """The model with the statistic beside it, and the positions of the statistic and the data."""
    data, function = to_wiring(model), to_wiring(statistic)
    if function.dom != (data.cod if whole else data.cod[: len(function.dom)]):
        raise MarkovError(
            f"The statistic reads {type_text(function.dom)}, but the model gives "
            f"{type_text(data.cod)}. Let it read the data in order, and discard what it ignores."
        )
    for box, _, _ in function.nodes:
        if not box.deterministic:
            raise MarkovError(
                f"A statistic is a function, but {box_name(box)!r} is random. Declare it with "
                f"deterministic=True."
            )
    joint, size = after(function, data), len(function.cod)
    # The parameters join the outputs, so that they can be given by position.
    joint = joint.select([*joint.outputs, *range(len(joint.dom))])
    return joint, range(size), range(size, size + len(function.dom))


def sufficient(
    model: object,
    statistic: object,
    backend: Backend[Any] | None = None,
    **options: Unpack[SampleOptions],
) -> StatisticVerdict:
    """`X ⊥ θ | S`. The witness makes the data from the statistic, without the parameters."""
    joint, s, x = _with_statistic(model, statistic, whole=True)
    return independent(joint, x, range(x.stop, len(joint.cod)), s, backend, **options)


def ancillary(
    model: object,
    statistic: object,
    backend: Backend[Any] | None = None,
    **options: Unpack[SampleOptions],
) -> StatisticVerdict:
    """`S ⊥ θ`. The witness is the law of the statistic."""
    joint, s, x = _with_statistic(model, statistic, whole=True)
    return independent(joint, s, range(x.stop, len(joint.cod)), (), backend, **options)


def adequate(
    model: object,
    statistic: object,
    backend: Backend[Any] | None = None,
    **options: Unpack[SampleOptions],
) -> StatisticVerdict:
    """`X ⊥ θ, Y | S`. X is the first outputs, which the statistic reads, and Y is the others."""
    joint, s, x = _with_statistic(model, statistic, whole=False)
    return independent(joint, x, range(x.stop, len(joint.cod)), s, backend, **options)


@dataclass(frozen=True, eq=False)
class Partition:
    """A statistic as the `classes` of data on which it is constant.

    `array` is its table, whose output is the number of the class. Data that cannot occur is in no
    class, and the table sends it to 0.
    """

    classes: tuple[tuple[Any, ...], ...]
    array: Column

    def __len__(self) -> int:
        return len(self.classes)

    def __repr__(self) -> str:
        return f"<Partition into {len(self)} classes of sizes {[len(c) for c in self.classes]}>"


def minimal_sufficient(model: object, backend: Backend[Any]) -> Partition:
    """The coarsest sufficient statistic of a finite family: it joins proportional likelihoods."""
    data = to_wiring(model)
    table = determined_table(as_backend(backend), data)
    possible = (table.array != 0).any(axis=tuple(range(len(data.dom)))).ravel()
    # Likelihoods are proportional exactly when they give one posterior from the uniform prior.
    joint = after(data, Box("", (), data.dom, kind="closing").wiring)
    order = [*range(len(data.cod), len(joint.cod)), *range(len(data.cod))]
    posteriors = table_of(backend, Box.defined(joint.keep(order), len(data.cod))).lower
    posteriors = posteriors.reshape(len(possible), -1)
    spaces = table.spaces[len(data.dom) :]
    outcomes = [x[0] if len(x) == 1 else x for x in product(*(space.states for space in spaces))]
    labels, left, classes = np.zeros(len(possible), int), np.flatnonzero(possible), list[Any]()
    while len(left):
        apart = differ(posteriors[left], posteriors[left[:1]]).any(axis=1)
        labels[left[~apart]] = len(classes)
        classes.append(tuple(outcomes[i] for i in left[~apart]))
        left = left[apart]
    array = np.equal.outer(labels, np.arange(len(classes))).astype(int)
    return Partition(tuple(classes), array.reshape(*(space.size for space in spaces), -1))
