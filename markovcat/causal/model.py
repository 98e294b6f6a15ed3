"""`CausalModel`: a network with a method for each question that can be put to it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from markovcat import causal, drawing
from markovcat.causal import identification, partial_identification
from markovcat.causal.network import Network, Values
from markovcat.causal.own_boxes import read_diagram
from markovcat.causal.separation import Separation
from markovcat.drawing.drawable import Drawable
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.graphs import districts, marks
from markovcat.graphs.adjustment import AdjustmentCheck
from markovcat.graphs.markov_properties import implied_independences
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.keywords import FittingKeywords, ReadingKeywords, spelt_out
from markovcat.names import Names, as_names, as_tuple
from markovcat.questions.parser import is_question, parse_plain_term, parse_question
from markovcat.questions.terms import Term
from markovcat.result import Result
from markovcat.syntax import is_diagram, to_diagram, to_wiring

if TYPE_CHECKING:
    from numpy.random import Generator

    from markovcat.backends.columns import Columns
    from markovcat.backends.finite.spaces import Array
    from markovcat.backends.protocol import Backend
    from markovcat.causal.constraints import VermaConstraint
    from markovcat.causal.effect import Effect
    from markovcat.causal.identification.plan import Sense
    from markovcat.causal.partial_identification.instrumental import InstrumentalEstimate
    from markovcat.causal.partial_identification.result import Bounds
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.estimation.difference import EstimatedNumber
    from markovcat.estimation.implications import Implications
    from markovcat.progress import Progress
    from markovcat.proofs.proof import Proof
    from markovcat.syntax.diagram import Diagram
    from markovcat.wiring.core import Wiring

_FILE_NAME = re.compile(
    r"[^\s;{}<>]+\.(bif|bifxml|xmlbif|xml|xdsl|net|gz|dagitty|dot|gv|gml|json|txt)"
)


class CausalModel(Drawable, Network):
    """A causal graph, its string diagram and, if it has numbers, a backend for its mechanisms.

    It is made from dagitty text, or read off a diagram whose labels are then its variables.
    Models are immutable: every operation returns a new one.

    >>> model = CausalModel("X -> M -> Y; X <-> Y")
    >>> model.identify("Y", do="X").formula
    'Σ_{M} P(M | X) Σ_{X′} P(Y | M, X′) P(X′)'
    """

    def __init__(
        self, graph: str | MixedGraph | Diagram | Wiring, latent: Names = (), inputs: Names = ()
    ) -> None:
        own_boxes = None
        if isinstance(graph, str):
            if _FILE_NAME.fullmatch(graph):
                raise MarkovError(f"{graph!r} looks like a file. Read it with mc.read({graph!r}).")
            from markovcat.graphs.dagitty.text import parse_dagitty

            graph = parse_dagitty(graph)
        elif is_diagram(graph):
            graph, own_boxes = read_diagram(to_wiring(graph))
        elif not isinstance(graph, MixedGraph):
            raise MarkovError(
                f"A model is made from dagitty text or a diagram, not from {type(graph).__name__}. "
                f"For a file or another library's object, use mc.read."
            )
        latent, inputs = as_names(latent), as_names(inputs)
        if latent or inputs:
            graph = replace(
                graph,
                latent=tuple(dict.fromkeys(graph.latent + latent)),
                inputs=tuple(dict.fromkeys(graph.inputs + inputs)),
            )
        super().__init__(graph, own_boxes)

    def with_mechanisms(
        self,
        kernels: Mapping[Any, Any],
        spaces: Mapping[str, Any] | None = None,
        backend: type[Backend[Any]] | None = None,
        *,
        exact: bool = False,
    ) -> CausalModel:
        """The same model with a table, a `Normal` or a sampling function for each variable.

        Each reads the variable's parents in the order of `parents`. `spaces` gives states or
        dimensions, and `backend` a class to use in place of the one that the kernels suggest.
        `exact` makes tables fractions. A model that was read off a diagram takes a value for each
        box, and a space for each type.
        """
        found = causal.inference.backend_for(self, kernels, spaces, backend, exact)
        return self.with_backend(found)

    def states(self, name: str) -> tuple[Any, ...]:
        """The states of a finite variable."""
        return causal.inference.states(self, name)

    def mechanism(self, name: str) -> Result:
        """The `Table` or `Normal` of a variable given its parents."""
        return causal.inference.mechanism(self, name)

    def query(self, outcome: Names, do: Values = (), given: Values = ()) -> Result:
        """`P(outcome | given ‖ do)` from the mechanisms. A name without a value becomes an axis.

        `outcome` may instead be the whole question, such as `"P(Y=yes | do(X=a), Z)"`, `"E(Y)"`
        or the counterfactual `"P(Y[X=0]=0 | X=1, Y=1)"`.
        """
        term = self._term(outcome, do, given)
        if term is None:
            return causal.inference.query(self, outcome, do, given)
        if term.is_counterfactual:
            return causal.counterfactuals.structural.query(self, term)
        return causal.inference.query_term(self, term)

    def _term(self, outcome: Names, do: Values, given: Values) -> Term | None:
        """The question, if it stands as text in the place of the outcome."""
        if not isinstance(outcome, str) or not is_question(outcome, self.graph.parents):
            return None
        if as_tuple(do) or as_tuple(given):
            raise MarkovError(f"{outcome!r} is a whole question. Leave out `do` and `given`.")
        return parse_plain_term(outcome, self.graph.parents, worlds=True)

    def query_many(
        self, outcome: Names, given: object, do: Mapping[str, Any] | None = None
    ) -> Array:
        """An array with the distribution of `outcome` given each row of a data frame."""
        return causal.inference.query_many(self, outcome, given, do)

    def marginals(
        self, do: Mapping[str, Any] | None = None, given: Mapping[str, Any] | None = None
    ) -> dict[str, Result]:
        """The distribution of every other observed variable, with the work shared."""
        return causal.inference.marginals(self, do, given)

    def sample(self, n: int, do: Mapping[str, Any] | None = None, seed: Any = None) -> Columns:
        """A dictionary with a column of `n` draws for each observed variable, and `to_pandas()`."""
        return causal.inference.sample(self, n, do, seed)

    def separated(self, first: Names, second: Names, given: Names = ()) -> Separation:
        """id-separation (Definition 3.4): truthy with a `.proof`, or falsy with an `.open_path`.

        Variables marked selected are given too, since the data hold one value of them.
        """
        if self.graph.marks.get("selected"):
            first, second, given = map(as_names, (first, second, given))
            given += marks.marked(self.graph, "selected", first, second, given)
        return Separation(self, first, second, given)

    def identify(
        self,
        outcome: Names,
        do: Names = (),
        given: Names = (),
        experiments: Iterable[Names] | None = None,
        policy: Mapping[str, Any] | None = None,
        *,
        laws: Names | None = None,
        differs: Mapping[str, Names] | None = None,
        indicators: Mapping[str, str] | None = None,
    ) -> Effect[Self]:
        """Express `P(outcome | given ‖ do)` in the laws at hand, or show that nothing can.

        `outcome` may instead be the whole question, such as `"P(Y=yes | do(X=a), Z)"` or the
        counterfactual `"E(Y[X=0] | X=1)"`. `experiments` lists those laws, each as the set
        intervened on; the default is observation alone. `policy` maps variables to kernels that
        replace their mechanisms.

        `laws` lists laws of any kind, such as `"P[trial](Y, Z | do(X))"` or `"P(X, Y* | S=1)"`.
        `differs` gives each population's own mechanisms, and `indicators` maps each variable with
        gaps to the one that is 1 where it is seen.
        """
        if term := self._term(outcome, do, given):
            if experiments is None and laws is None:
                experiments = [()]
            outcome, do, given = term.names
            if term.is_counterfactual:
                outcome = causal.counterfactuals.asking.running(self, term, policy)
                do = given = ()
        asked = identification.question.Question.read(
            self, outcome, do, given, experiments, policy, laws, differs, indicators
        )
        if term and term.is_counterfactual:
            return cast("Effect[Self]", causal.counterfactuals.effect.identify(asked, term))
        if term and term.given:
            from markovcat.causal.fusion.partial_laws import narrowed

            asked, term = narrowed(asked, term)
        return causal.effect.Effect(asked, term=term)

    def evaluate(self, diagram: Diagram, kernels: Mapping[Any, Any] | None = None) -> Result:
        """The value of a diagram of observed boxes, such as one from `fix`, on this model's law."""
        return causal.evaluation.evaluate(self, to_wiring(diagram), kernels)

    def rule(
        self,
        number: int,
        outcome: Names,
        variables: Names,
        given: Names = (),
        do: Names = (),
        almost_surely: bool = False,
        continuous: bool = False,
    ) -> Proof:
        """Prove one rule of Theorem 3.7 for `variables`, or refuse with the open path.

        Rule 1 deletes their observation, rule 2 turns an action on them into an observation, and
        rule 3 deletes the action. Both sides read `variables`, `given`, `do` and the inputs.
        With `continuous` it is Proposition 4.7: the equality is that of continuous versions.
        """
        sense = causal.do_calculus.sense_of(almost_surely, continuous)
        return causal.do_calculus.rule(self, number, outcome, variables, given, do, sense)

    def back_door(self, outcome: Names, do: Names, covariates: Names) -> Effect[Self]:
        """The effect by adjusting for exactly these covariates (3.9), which may be outcomes too."""
        return causal.effect.Effect(*causal.do_calculus.back_door(self, outcome, do, covariates))

    def front_door(self, outcome: Names, do: Names, mediators: Names) -> Effect[Self]:
        """The effect by the front-door formula through exactly these mediators."""
        return causal.effect.Effect(*causal.do_calculus.front_door(self, outcome, do, mediators))

    def fix(self, names: Names) -> Diagram:
        """Definition 5.1 for each variable in turn, as a diagram of observed boxes."""
        return to_diagram(self._fixed(names, "pointwise").estimand)

    def fixing_proof(
        self, names: Names, almost_surely: bool = False, continuous: bool = False
    ) -> Proof:
        """Proposition 5.2: intervening gives `fix(names)`, or its `continuous` version."""
        sense = causal.do_calculus.sense_of(almost_surely, continuous)
        return self.own_proof(self._fixed(names, sense).derivation)

    def _fixed(self, names: Names, sense: Sense) -> Effect:
        effect = causal.effect.Effect(*causal.fixing.fixed(self, names), sense)
        marks.check_selection_in(self.graph, effect.estimand)
        return effect

    def swig(self, do: Names) -> CausalModel:
        """The single-world intervention graph, as a model with variables such as `Y[X=x]`."""
        return causal.counterfactuals.twins.swig(self, do, CausalModel)

    def twin(self, do: Names) -> CausalModel:
        """The actual world beside that in which `do` is set, or all the worlds of a question."""
        return causal.counterfactuals.twins.twin(self, do, CausalModel)

    def districts(self) -> list[frozenset[str]]:
        """The sets of observed variables that hidden common causes connect."""
        return districts.districts(self.graph.projection)

    def is_fixable(self, name: str) -> bool:
        """Whether no other variable is both in its district and among its descendants."""
        (node,) = self.visible([name], "fixed", inputs=False)
        return not districts.obstacles(self.graph.projection, node, set(self.observed))

    def is_reachable(self, names: Names) -> bool:
        """Whether all other variables can be fixed in some order."""
        kept = self.visible(names, "kept", inputs=False)
        return districts.is_reachable(self.graph.projection, kept)

    def is_intrinsic(self, names: Names) -> bool:
        """Whether the set is reachable and is one district once the rest is fixed."""
        kept = self.visible(names, "kept", inputs=False)
        return districts.is_intrinsic(self.graph.projection, kept)

    def intrinsic_sets(self) -> Iterator[frozenset[str]]:
        """Every intrinsic set, lazily."""
        return districts.intrinsic_sets(self.graph.projection)

    def independences(self) -> Iterator[Separation]:
        """A basis of the conditional independences that the graph implies, each with a `.proof`."""
        return (Separation(self, *sets) for sets in implied_independences(self.graph))

    def verma_constraints(self) -> Iterator[VermaConstraint]:
        """The further equalities that hold once variables are fixed, each with a `.proof`."""
        return causal.constraints.verma_constraints(self)

    @spelt_out(FittingKeywords)
    def estimate(
        self,
        question: str,
        data: object,
        *,
        experiments: Iterable[Names] | None = None,
        laws: Names | None = None,
        differs: Mapping[str, Names] | None = None,
        indicators: Mapping[str, str] | None = None,
        odds: bool = False,
        interval: bool = True,
        **options: Unpack[FittingKeywords],
    ) -> EstimatedNumber:
        """Identify and estimate a mean, or a contrast such as `E(Y | do(A=1)) - E(Y | do(A=0))`.

        If `data` maps laws such as `"P(Z)"` to tables, those are by default the laws at hand.
        """
        arguments = locals() | options
        from markovcat.data.datasets import keyed_tables

        keys = [law for law, _ in keyed_tables(data, self.graph.parents)]
        if laws is None and experiments is None and all(law.measured for law in keys):
            laws = [*map(str, keys)]
        listed = None if laws is None else as_tuple(laws)
        sets = None if experiments is None else list(experiments)
        return causal.estimates.estimate_question(
            lambda term: self.identify(
                str(term), experiments=sets, laws=listed, differs=differs, indicators=indicators
            ),
            parse_question(question, self.graph.parents),
            arguments,
        )

    @spelt_out(ReadingKeywords)
    def bounds(
        self,
        question: str,
        data: object,
        *,
        monotone: Names = (),
        interval: bool = False,
        level: float = 0.95,
        **options: Unpack[ReadingKeywords],
    ) -> Bounds[Self]:
        """The values of a probability, a mean or a contrast that discrete data leave possible.

        `data` is a table, or a mapping from laws such as `"P(X, Y | Z)"` to tables. Along each
        edge of `monotone`, such as `"Z -> X"`, the child is assumed never to fall in any unit.
        """
        keywords = {"data": data, "interval": interval, "level": level, "monotone": monotone}
        asked = parse_question(question, self.graph.parents)
        return partial_identification.bounds.find_bounds(self, asked, keywords | options, self)

    @spelt_out(ReadingKeywords)
    def complier_effect(
        self,
        data: object,
        outcome: Names,
        do: Names,
        instrument: Names = (),
        covariates: Names = (),
        *,
        cluster: str | None = None,
        level: float = 0.95,
        **options: Unpack[ReadingKeywords],
    ) -> InstrumentalEstimate:
        """The effect among those whose treatment follows a binary instrument, if none defies it.

        The instrument and its covariates default to those that the graph gives.
        """
        arguments = locals() | options
        return partial_identification.instrumental.estimate(self.graph, arguments, compliers=True)

    @spelt_out(ReadingKeywords)
    def two_stage_least_squares(
        self,
        data: object,
        outcome: Names,
        do: Names,
        instrument: Names = (),
        covariates: Names = (),
        *,
        cluster: str | None = None,
        level: float = 0.95,
        **options: Unpack[ReadingKeywords],
    ) -> InstrumentalEstimate:
        """The effect of one unit of the treatment, if it is linear and the same for everyone.

        The instrument and its covariates default to those that the graph gives.
        """
        arguments = locals() | options
        return partial_identification.instrumental.estimate(self.graph, arguments, compliers=False)

    @spelt_out(ReadingKeywords)
    def test(
        self,
        data: object,
        *,
        alpha: float = 0.05,
        seed: int | Generator = 0,
        progress: Progress = None,
        **options: Unpack[ReadingKeywords],
    ) -> Implications:
        """Test the implied independences against data. A true graph fails with chance `alpha`."""
        keywords = locals() | options
        from markovcat.estimation.implications import examine

        return examine(self.graph, data, alpha, keywords)

    def adjustment_sets(
        self, outcome: Names, do: Names, including: Names = (), excluding: Names = ()
    ) -> Iterator[frozenset[str]]:
        """Every minimal adjustment set, lazily. One empty set means that none is needed."""
        return marks.minimal_adjustment_sets(self.graph, do, outcome, including, excluding)

    def smallest_adjustment_set(
        self, outcome: Names, do: Names, including: Names = (), excluding: Names = ()
    ) -> frozenset[str] | None:
        """An adjustment set with the fewest members, or None if there is none."""
        return marks.smallest_adjustment_set(self.graph, do, outcome, including, excluding)

    def optimal_adjustment_set(self, outcome: Names, do: Names) -> frozenset[str] | None:
        """The adjustment set of least asymptotic variance, or None if the graph settles none."""
        return marks.optimal_set(self.graph, do, outcome)

    def check_adjustment(self, outcome: Names, do: Names, covariates: Names) -> AdjustmentCheck:
        """Truthy if adjusting for `covariates` gives the effect, or falsy with a `.path`."""
        return marks.check_adjustment(self.graph, do, outcome, covariates)

    def frontdoor_sets(self, outcome: Names, do: Names) -> Iterator[frozenset[str]]:
        """Every minimal set that meets the front-door criterion, lazily."""
        return marks.mediator_sets(self.graph, do, outcome)

    def minimal_separators(
        self, first: Names, second: Names, including: Names = (), excluding: Names = ()
    ) -> Iterator[frozenset[str]]:
        """Every minimal set that id-separates, lazily. One empty set means that none is needed."""
        return marks.separators(self.graph, first, second, including, excluding)

    def minimal_separator(self, first: Names, second: Names) -> frozenset[str] | None:
        """One minimal separator, or None if nothing separates the two."""
        return next(self.minimal_separators(first, second), None)

    def draw(
        self, path: PathLike | None = None, graph: bool = False, **options: Unpack[DrawingKeywords]
    ) -> Figure:
        """Draw the string diagram, or with `graph=True` the mixed graph."""
        if graph:
            return drawing.graph_figure(self.graph, **options).saved_to(path)
        return drawing.diagram_figure(self.wiring, **options).saved_to(path)

    def _notebook_figure(self) -> Figure:
        return self.draw(graph=True)
