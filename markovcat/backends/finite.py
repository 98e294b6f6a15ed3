"""Stochastic tables over finite spaces, in floats or in exact fractions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from markovcat.backends.arithmetic import Floats, Rationals
from markovcat.backends.categorical import draw
from markovcat.backends.spaces import Array
from markovcat.backends.tabular import Tabular
from markovcat.errors import PositivityError
from markovcat.wiring.core import Wiring
from markovcat.wiring.printing import box_name


class Finite(Tabular):
    """Interprets types as finite sets and boxes as stochastic tables.

    `spaces` gives each type its states or their number. Each table has an axis for each input,
    then for each output. With `exact`, entries are fractions and the float 0.1 means 1/10.

    >>> from markovcat import Kernel, Ty
    >>> p, f = Kernel("p", Ty(), Ty("X")), Kernel("f", Ty("X"), Ty("X"))
    >>> finite = Finite({"X": 2}, {p: ["1/3", "2/3"], f: [[0.9, 0.1], [0.2, 0.8]]}, exact=True)
    >>> finite(p >> f)[{"X": 1}]
    Fraction(17, 30)
    """

    def __init__(
        self, spaces: Mapping[str, Any], kernels: Mapping[Any, Any], exact: bool = False
    ) -> None:
        self.exact = exact
        self.arithmetic = Rationals() if exact else Floats()
        super().__init__(spaces, kernels)

    def sample(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[Array]:
        random, spaces = np.random.default_rng(seed), self.spaces_of(wiring.types)
        places: list[Any] = [space.index(value) for space, value in zip(spaces, inputs)]
        uniform = np.empty(n)
        for (box, reads, start), kernel in zip(wiring.nodes, self.kernels_of(wiring)):
            shape = [space.size for space in spaces[start : start + len(box.cod)]]
            rows: Any = 0
            for wire in reads:
                rows = rows * spaces[wire].size + np.asarray(places[wire], np.intp)
            matrix = kernel.lower.astype(float, copy=False).reshape(-1, prod(shape))
            if not kernel.determined:
                is_open = kernel.open.reshape(matrix.shape).any(axis=1)
                if is_open[rows].any():
                    raise PositivityError(
                        f"A draw reached a row of {box_name(box)} that rests on a null event. "
                        f"Give that conditional a table."
                    )
                matrix = np.where(is_open[:, None], 1.0, matrix)
            columns = draw(matrix, rows, random.random(out=uniform))
            places += [columns] if len(shape) == 1 else np.unravel_index(columns, shape)
        return [spaces[w].column.take(np.broadcast_to(places[w], n)) for w in wiring.outputs]
