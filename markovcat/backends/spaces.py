"""Finite spaces: the states of a type, matched by their text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markovcat.errors import MarkovError, TooLargeError
from markovcat.names import as_tuple, state_key, unknown

Array: TypeAlias = NDArray[Any]

MAX_STATES = 10_000_000


@lru_cache(maxsize=64)  # most variables of a network share a few lists of states
def _places(states: tuple[str, ...]) -> dict[str, int]:
    return {state_key(state): place for place, state in enumerate(states)}


class Space:
    """The states of the type `name`, given as a list or as their number.

    >>> Space("X", 3).index("2.0"), Space("Y", ["TRUE", "FALSE"]).index(False)
    (2, 1)
    """

    def __init__(self, name: str, states: Any) -> None:
        self.name = name
        self.states: Sequence[Any]
        if hasattr(states, "__iter__") and not isinstance(states, str):
            states = states.tolist() if isinstance(states, np.ndarray) else states
            self.states = tuple(states) if type(states) in (list, tuple) else as_tuple(states)
            self._places = _places(tuple(map(str, self.states)))
            if len(self._places) < len(self.states):
                twice = next(s for i, s in enumerate(self.states) if self.index(s) != i)
                raise MarkovError(f"{name!r} has the state {twice!r} twice. List it once.")
        elif isinstance(states, Integral) and not isinstance(states, bool):
            if int(states) > MAX_STATES:
                raise TooLargeError(f"{name!r} has {states:,} states; the limit is {MAX_STATES:,}.")
            self.states = range(int(states))
        else:
            raise MarkovError(f"The space of {name!r} is {states!r}. Give a list or a count.")
        self.size = len(self.states)
        if not self.size:
            raise MarkovError(f"{name!r} has no states. Give it at least one.")

    @cached_property
    def _places(self) -> dict[str, int]:
        return _places(tuple(map(str, self.states)))

    def index(self, state: object) -> int:
        """The position of a state."""
        place = self._places.get(state) if type(state) is str else None
        if place is None:
            place = self._places.get(state_key(state))
        if place is None:
            raise unknown("state", state, self.states, f"of {self.name!r}")
        return place

    @cached_property
    def column(self) -> Array:
        """The states as an array: of numbers if they all have one such type, else of objects."""
        if set(map(type, self.states)) in ({int}, {float}, {bool}):
            return np.array(self.states)
        return np.fromiter(self.states, object, self.size)


def assignment(labels: Iterable[str], spaces: Iterable[Space], places: Iterable[int]) -> str:
    """Positions along some axes as a message shows them, such as ``X=1, Y=no``."""
    return ", ".join(
        f"{label}={space.states[place]}" for label, space, place in zip(labels, spaces, places)
    )
