"""How to read a table. docs/data.md describes the options."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from markovcat.errors import MarkovError
from markovcat.keywords import keyword
from markovcat.names import as_names, as_tuple, listing, state_key


@dataclass(frozen=True)
class Options:
    """The user's options. The job that reads the data sets the last four."""

    weights: str | None = None
    unweighted: bool = False  # set by weights=False
    weight_kind: str | None = None
    cluster: str | None = None
    categorical: tuple[str, ...] = ()
    states: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    missing: frozenset[str] | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    numbers: Literal["states", "measurements"] | None = None  # by default, states unless many
    keep_gaps: bool = False  # keep the rows that lack a value
    streamed: bool = False  # a large table may come in batches
    evidence: bool = False  # the rows are cases to ask about, and an empty one counts

    @classmethod
    def read(cls, **given: Any) -> Options:
        """Check what a user passed. `None` stands for the default."""
        given = {name: value for name, value in given.items() if value is not None}
        check_choice("weight_kind", given.get("weight_kind"), ("counts", "survey"))
        check_choice("decimal", given.get("decimal"), (".", ","))
        if given.get("weights") is False:
            given["unweighted"] = not given.pop("weights")
        for name in ("weights", "cluster"):
            if not isinstance(given.get(name, ""), str):
                raise MarkovError(f"{name} is the name of a column. Add that column to the data.")
            if given.get(name) == "":  # as from a shell variable that is not set
                raise MarkovError(f"{keyword(name)} is empty. Name a column, or leave it out.")
        if "weight_kind" in given and "weights" not in given:
            raise MarkovError(
                f"{keyword('weight_kind')} describes weights. Name their column with "
                f"{keyword('weights')}."
            )
        if not isinstance(given.get("states", {}), Mapping):
            raise MarkovError("states maps columns to their states, as in {'X': ['no', 'yes']}.")
        given["categorical"] = as_names(given.get("categorical"))
        given["states"] = {name: as_tuple(s) for name, s in given.get("states", {}).items()}
        if "missing" in given:
            given["missing"] = frozenset(state_key(v).strip() for v in as_tuple(given["missing"]))
        return cls(**given)

    @property
    def discrete(self) -> bool:
        return self.numbers != "measurements"

    @property
    def design(self) -> list[str]:
        """The columns that describe the sampling."""
        return [name for name in (self.weights, self.cluster) if name]

    def declares(self, name: str) -> bool:
        """Whether the user has said that the values of a column are categories."""
        return name in self.categorical or name in self.states or self.numbers == "states"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value of an option that is neither `None` nor one of its choices."""
    if value is not None and value not in tuple(choices):
        raise MarkovError(f"Unknown {name} {value!r}. Choose from {listing(choices)}.")
