"""All that is asked of scikit-learn. It loads on first use, which small data never reach."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from markovcat.data.source import Array
from markovcat.data.weighted_rows import pick
from markovcat.errors import MarkovError
from markovcat.keywords import keyword


@cache
def require_scikit_learn() -> None:
    """Refuse early, so that the size of the data does not decide whether a program runs."""
    if find_spec("sklearn") is None:
        raise MarkovError(
            f"{keyword('family', 'learned')} needs scikit-learn. Install it with: pip install "
            f'"markovcat[learned]"'
        )


def require_method(model: Any, role: Literal["regressor", "classifier"]) -> Any:
    """The user's model, if it can play its role."""
    name = "predict" if role == "regressor" else "predict_proba"
    if not hasattr(model, name):
        raise MarkovError(f"The {role} {model!r} has no {name}. Give one that has.")
    return model


@cache
def _pools(with_trees: bool) -> Any:
    """The thread pools of the libraries loaded so far, to which the trees add one."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    limits: AbstractContextManager[object] = _pools("sklearn" in sys.modules).limit(limits=1)
    return limits


def boosted_trees() -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(
        learning_rate=0.4,
        max_iter=50,
        max_leaf_nodes=48,
        min_samples_leaf=15,
        max_bins=63,
        early_stopping=True,
        n_iter_no_change=5,
        random_state=0,
    )


def fitted_copy(model: Any, x: Array, y: Array, weights: Array, rng: np.random.Generator) -> Any:
    """A fitted copy of a model. One that takes no weights gets repeated rows."""
    from sklearn.base import clone
    from sklearn.dummy import DummyRegressor
    from sklearn.utils.validation import has_fit_parameter

    try:
        model = clone(model)
    except TypeError as error:
        raise MarkovError(
            f"{model!r} is no scikit-learn model. Give an unfitted one, such as Ridge()."
        ) from error
    if (y == y[0]).all():
        return DummyRegressor().fit(x, y)
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
    if (weights == weights[0]).all():
        return model.fit(x, y)
    if has_fit_parameter(model, "sample_weight"):
        return model.fit(x, y, sample_weight=weights)
    rows = pick(rng, round(weights.sum()), weights)
    return model.fit(x[rows], y[rows])
