"""What users call to estimate from data. docs/estimation.md and docs/data.md list the keywords."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, Unpack, cast

from markovcat.causal import partial_identification
from markovcat.causal.network import N
from markovcat.errors import MarkovError
from markovcat.keywords import (
    FamilyName,
    FittingKeywords,
    ReadingKeywords,
    WeightKind,
    keyword,
    spelt_out,
)
from markovcat.names import Names
from markovcat.questions.terms import Contrast, Term, Variable, event_of, with_values
from markovcat.wiring.core import Wiring

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.random import Generator

    from markovcat.causal.identification.question import Question
    from markovcat.causal.partial_identification.result import BoundsTable
    from markovcat.estimation.curve import Curve
    from markovcat.estimation.diagnostics import Diagnostics
    from markovcat.estimation.difference import Difference, EstimatedNumber, Findings, Ratio
    from markovcat.estimation.estimate import Estimand, Quantity
    from markovcat.estimation.family import Estimate
    from markovcat.estimation.ports import Outcome
    from markovcat.progress import Progress

Powers: TypeAlias = "list[tuple[Estimable, int]]"  # factors, each with its power
Number = TypeVar("Number", bound="EstimatedNumber")


class Estimable(Generic[N]):
    """The methods by which an effect is estimated. `data` is a table, or one for each law."""

    question: Question
    term: Term | None = None  # the question as it was typed, whose values are the defaults

    if TYPE_CHECKING:

        @property
        def estimand(self) -> Wiring: ...

        @property
        def query(self) -> str: ...

        @property
        def factors(self) -> Sequence[Estimable]: ...

        @property
        def powers(self) -> Sequence[int]: ...

        def in_words(self, continuous: bool = False) -> Sequence[str]: ...

    @property
    def constant(self) -> float | None:
        """The number that is asked for, if the settings and conditions alone settle it."""
        return None

    @property
    def has_bounds(self) -> bool:
        """Whether it has no policy, and its laws cover all units of the target, without gaps."""
        return not self.question.policy and all(law.is_plain for law in self.question.listed)

    def _estimand(self) -> Estimand:
        from markovcat.estimation.estimate import Estimand

        laws = zip(self.question.law_boxes, self.question.origins.values())
        return Estimand(self.estimand, dict(laws), self)

    def _quantity(
        self, values: Mapping[Any, object] | None, outcome: Outcome, text: str | None = None
    ) -> Quantity:
        from markovcat.estimation.estimate import Quantity

        values = with_values(self.term, {} if values is None else values)
        return Quantity(self._estimand(), values, outcome or event_of(self.term), text)

    def as_term(self, values: Mapping[Any, object] | None = None, outcome: Outcome = None) -> Term:
        """The question as a term. With `values`, it is the number that `difference` compares."""
        asked = self.question
        if asked.policy:
            raise MarkovError("Bounds are for treatments that are set, and not for policies.")
        roles = (tuple(map(Variable, names)) for names in (asked.outcome, asked.do, asked.given))
        term = self.term or Term(next(roles), next(roles), next(roles))
        if values is None:
            return term
        event = outcome or event_of(term)
        at = {**with_values(term, values), **(event if isinstance(event, Mapping) else {})}
        do, given, chosen = (
            tuple(replace(v, value=str(at[v.name])) if v.name in at else v for v in variables)
            for variables in (term.do, term.given, term.outcome)
        )
        chosen = tuple(v for v in chosen if not event or v.value or v.name == event) or chosen
        return Term(chosen, do, given, mean=not isinstance(event, Mapping))

    def _compared(
        self,
        arguments: Mapping[str, Any],
        operator: Literal["-", "/"],
        kind: Callable[[Findings], Number],
    ) -> Number:
        from markovcat.estimation.estimate import find_means

        first, second, outcome = (arguments[key] for key in ("first", "second", "outcome"))

        def question() -> Contrast:
            return Contrast(self.as_term(first, outcome), operator, self.as_term(second, outcome))

        with _or_bounds([self], question, arguments):
            sides = [self._quantity(values, outcome) for values in (first, second)]
        found = kind(find_means(sides, arguments["data"], arguments["interval"], arguments))
        return _sharpened(found, self, question, arguments)

    @spelt_out(ReadingKeywords)
    def bounds(
        self,
        data: object,
        *,
        monotone: Names = (),
        interval: bool = False,
        level: float = 0.95,
        **options: Unpack[ReadingKeywords],
    ) -> BoundsTable[N]:
        """The bounds that discrete data put on each entry, as `model.bounds` does for one."""
        if not self.has_bounds:
            raise MarkovError(
                "Bounds take no policy, and no law that is selected, has gaps or is of another "
                "population."
            )
        keywords = locals() | options | {"listed": self.question.listed}
        model = cast(N, self.question.model)
        return partial_identification.bounds.bounds_table(model, self.as_term(), keywords)

    def estimate(
        self,
        data: object,
        weights: str | Literal[False] | None = None,
        *,
        interval: bool = False,
        weight_kind: WeightKind | None = None,
        cluster: str | None = None,
        categorical: Names = (),
        states: Mapping[str, Iterable[object]] | None = None,
        missing: object = None,
        decimal: str | None = None,
        encoding: str | None = None,
        family: FamilyName | None = None,
        regressor: object = None,
        classifier: object = None,
        kernels: Mapping[Any, object] | None = None,
        level: float = 0.95,
        resamples: int | None = None,
        seed: int | Generator = 0,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Estimate:
        """The whole kernel, with its observed boxes filled from data.

        That is a `Table`, a `Normal` for `family="gaussian"`, or a kernel to sample from for
        `family="learned"`. A product of several `factors` gives one number, as `model.estimate`.
        """
        keywords = dict(locals())
        from markovcat.estimation.estimate import estimate

        if self.factors and self.factors != (self,):
            from markovcat.estimation.family import EstimatedProduct

            self.as_term().require_one_number()
            return EstimatedProduct(_find_products([self.as_term()], [_factors(self)], keywords))
        with _or_bounds([self], self.as_term, keywords):
            estimand = self._estimand()
        result = estimate(estimand, event_of(self.term), data, interval, keywords)
        if _has_empty_strata(result.diagnostics) and self.has_bounds:
            result = partial_identification.follow_up.sharpened_table(
                result, self.question, self.as_term(), keywords
            )
        return result.answering(self.term, self.query)

    @spelt_out(FittingKeywords)
    def difference(
        self,
        data: object,
        first: Mapping[Any, object],
        second: Mapping[Any, object],
        *,
        outcome: Outcome = None,
        interval: bool = True,
        kernels: Mapping[Any, object] | None = None,
        **options: Unpack[FittingKeywords],
    ) -> Difference:
        """The outcome's mean at `first` less that at `second`, with its interval.

        `outcome` picks one of several, or as `{outcome: state}` asks for that state's probability.
        To compare two policies, let `first` and `second` map the policy's box to a kernel each.
        """
        arguments = locals() | options
        from markovcat.estimation.difference import Difference

        return self._compared(arguments, "-", Difference)

    @spelt_out(FittingKeywords)
    def ratio(
        self,
        data: object,
        first: Mapping[Any, object],
        second: Mapping[Any, object],
        *,
        odds: bool = False,
        outcome: Outcome = None,
        interval: bool = True,
        kernels: Mapping[Any, object] | None = None,
        **options: Unpack[FittingKeywords],
    ) -> Ratio:
        """As `difference`, but a ratio of means: a risk ratio, or with `odds` an odds ratio."""
        arguments = locals() | options
        from markovcat.estimation.difference import Ratio

        return self._compared(arguments, "/", lambda found: Ratio(found, odds))

    @spelt_out(FittingKeywords)
    def curve(
        self,
        data: object,
        doses: Iterable[object] | None = None,
        *,
        at: Mapping[str, object] | None = None,
        outcome: Outcome = None,
        kernels: Mapping[Any, object] | None = None,
        **options: Unpack[FittingKeywords],
    ) -> Curve:
        """The outcome's mean along the one input that has no value in `at`, with a band.

        The default `doses` are that input's states, or its quantiles from 5% to 95%.
        """
        keywords = locals() | options
        from markovcat.estimation.estimate import curve

        listed = None if doses is None else list(doses)
        return curve(self._quantity(at, outcome, self.query), data, listed, keywords)


@contextmanager
def _or_bounds(
    effects: Sequence[Estimable],
    question: Callable[[], Term | Contrast],
    arguments: Mapping[str, Any],
) -> Iterator[None]:
    """End the refusal of what is not identified with the bounds that the data give."""
    try:
        yield
    except MarkovError as error:
        if all(effects) or not effects[0].has_bounds or arguments.get("odds"):
            raise
        more = partial_identification.follow_up.consolation(
            effects[0].question, question(), arguments
        )
        raise MarkovError(f"{error}{more}") from None


def _has_empty_strata(diagnostics: Diagnostics) -> bool:
    """False for data with gaps, of which the bounds would drop other rows than the fits do."""
    return bool(diagnostics.empty_strata) and not diagnostics.dropped


def _sharpened(
    found: Number,
    effect: Estimable,
    question: Callable[[], Term | Contrast],
    arguments: Mapping[str, Any],
) -> Number:
    plain = effect.has_bounds and not (arguments.get("odds") or found.determined)
    if plain and _has_empty_strata(found.diagnostics):
        partial_identification.follow_up.sharpen_number(
            found, effect.question, question(), arguments
        )
    return found


def _factors(effect: Estimable) -> Powers:
    return [*zip(effect.factors, effect.powers)]


def _single_events(effect: Estimable, term: Term, identify: Callable[[Term], Estimable]) -> Powers:
    """The factors of a term, with one outcome each. A joint event goes by the chain rule."""
    if len(term.outcome) == 1 or effect.factors != (effect,) or effect.constant is not None:
        return _factors(effect)
    chain = term.chained(effect.question.model.graph.order)
    return [pair for link in map(identify, chain) for pair in _factors(link) or [(link, 1)]]


def _find_products(
    terms: Sequence[Term], factors: Sequence[Powers], arguments: Mapping[str, Any]
) -> Findings:
    """A mean for each term, as the product of its factors, which are estimated together."""
    from markovcat.estimation.estimate import find_means

    products, means = [], []
    for term, pairs in zip(terms, factors):
        scale = prod(factor.constant for factor, _ in pairs if factor.constant is not None)
        unknown = [pair for pair in pairs if scale and pair[0].constant is None]
        products.append((str(term), [power for _, power in unknown], scale))
        means += [factor._quantity(None, None, str(term)) for factor, _ in unknown]
    if not means:
        known = " and ".join(f"{text} is {scale}" for text, _, scale in products)
        raise MarkovError(f"{known} in every model, so there is nothing to estimate.")
    found = find_means(means, arguments["data"], arguments["interval"], arguments)
    return found if all(own == [1] for _, own, _ in products) else found.multiplied(products)


def estimate_question(
    identify: Callable[[Term], Estimable], question: Term | Contrast, arguments: Mapping[str, Any]
) -> EstimatedNumber:
    """Identify each term by itself, and estimate them together so that their errors correlate."""
    from markovcat.estimation.difference import Average, Difference, Ratio

    terms = question.terms
    if arguments["odds"] and (isinstance(question, Term) or question.operator != "/"):
        raise MarkovError(f"{keyword('odds', True)} is for a ratio. Put / between two terms.")
    effects = list(map(identify, terms))
    for term in terms:
        if not term.mean and any(each.value is None for each in term.outcome):
            raise MarkovError(
                f"{term} is not one number. Ask for a mean, as in E(Y | do(X=1)), or give each "
                f"outcome a state, as in P(Y=yes | do(X=1))."
            )
    with _or_bounds(effects, lambda: question, arguments):
        for effect in effects:
            if not effect:
                effect._estimand()  # it raises the reason
    factors = [_single_events(effect, term, identify) for effect, term in zip(effects, terms)]
    found = _find_products(terms, factors, arguments)
    number: EstimatedNumber
    if isinstance(question, Term):
        number = Average(found)
    else:
        number = Difference(found) if question.operator == "-" else Ratio(found, arguments["odds"])
    return _sharpened(number, effects[0], lambda: question, arguments)
