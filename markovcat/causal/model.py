"""Causal Bayesian networks with latent and input nodes (Definition 1.4)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from markovcat.causal import mechanisms
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.graphs.graph import Edge, MixedGraph
from markovcat.names import Names, as_names
from markovcat.syntax import to_diagram
from markovcat.wiring.core import Wiring
from markovcat.wiring.netlist import assemble

if TYPE_CHECKING:
    from markovcat.backends.protocol import Backend
    from markovcat.causal.effect import Effect
    from markovcat.causal.separation import Separation
    from markovcat.drawing import Figure
    from markovcat.syntax.diagram import Diagram

Values = Names | Mapping[str, Any]


class CausalModel:
    """A causal graph, its string diagram and, if it has numbers, a backend for its mechanisms.

    Models are immutable: every operation returns a new one.

    >>> model = CausalModel("X -> M -> Y; X <-> Y")
    >>> model.identify("Y", do="X").formula
    'Σ_{M} P(M | X) Σ_{X′} P(Y | M, X′) P(X′)'
    """

    def __init__(self, graph: str | MixedGraph, latent: Names = (), inputs: Names = ()) -> None:
        if isinstance(graph, str):
            from markovcat.graphs.dagitty import parse_dagitty

            graph = parse_dagitty(graph)
        elif not isinstance(graph, MixedGraph):
            raise MarkovError(
                f"A model is made from dagitty text, not from {type(graph).__name__}. For a file "
                f"or another library's object, use mc.read."
            )
        if latent or inputs:
            graph = replace(
                graph,
                latent=tuple(dict.fromkeys(graph.latent + as_names(latent))),
                inputs=tuple(dict.fromkeys(graph.inputs + as_names(inputs))),
            )
        self.graph = graph
        self.backend: Backend[Any] | None = None

    def _with(self, graph: MixedGraph, parts: mechanisms.Mechanisms) -> CausalModel:
        model = CausalModel(graph)
        model.mechanisms, model.backend = parts, self.backend
        return model

    @property
    def observed(self) -> tuple[str, ...]:
        return self.graph.observed

    @property
    def latent(self) -> tuple[str, ...]:
        return self.graph.latent

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.graph.inputs

    @property
    def directed(self) -> tuple[Edge, ...]:
        return self.graph.directed

    @property
    def bidirected(self) -> tuple[Edge, ...]:
        return self.graph.bidirected

    def parents(self, name: str) -> tuple[str, ...]:
        """The parents of a variable, in the order in which its mechanism reads them."""
        return self.graph.parents[self.graph.known(name)[0]]

    def visible(self, names: Names | None, role: str, inputs: bool = True) -> tuple[str, ...]:
        """Read the names that play `role` in a question. A latent one is refused."""
        result = self.graph.known(names)
        for name in result:
            if name in self.latent:
                raise MarkovError(
                    f"{name!r} is latent, so it cannot be {role}. Declare it as observed if it "
                    f"was measured."
                )
            if not inputs and name in self.inputs:
                raise MarkovError(f"{name!r} is an input, so it cannot be {role}. It has no law.")
        return result

    @cached_property
    def mechanisms(self) -> mechanisms.Mechanisms:
        """The box that makes each variable, with the names of the wires that it reads."""
        return mechanisms.mechanisms_of(self.graph)

    def kernel(self, outputs: Sequence[str], inputs: Sequence[str]) -> Wiring:
        """The wiring of `P(outputs ‖ do(inputs))`. `inputs` includes those of the model."""
        return assemble({name: name for name in inputs}, self.mechanisms, outputs)

    @cached_property
    def wiring(self) -> Wiring:
        return self.kernel(self.observed, self.inputs)

    @property
    def diagram(self) -> Diagram:
        """The observable kernel, from the inputs to the observed variables."""
        return to_diagram(self.wiring)

    def project(self) -> CausalModel:
        """The observable mixed graph, as a model without latent nodes."""
        return CausalModel(self.graph.projection) if self.latent else self

    def hide(self, names: Names) -> CausalModel:
        """The same model with more of its variables latent."""
        hidden = self.graph.known(names)
        return self._with(self.graph.hide(hidden), mechanisms.hidden(self.mechanisms, hidden))

    def do(self, names: Names) -> CausalModel:
        """The hard intervention of Definition 1.7: the variables become inputs."""
        cut = set(self.visible(names, "intervened on"))
        kept = {name: part for name, part in self.mechanisms.items() if name not in cut}
        return self._with(self.graph.do(cut), kept)

    def soft(self, names: Names) -> CausalModel:
        """The soft intervention of Definition 1.7: the new input `I_X` sets X unless it is "⋆"."""
        targets = [name for name in self.visible(names, "intervened on") if name not in self.inputs]
        return self._with(self.graph.soft(targets), mechanisms.switched(self.mechanisms, targets))

    def with_backend(self, backend: Backend[Any]) -> CausalModel:
        """The same model, with a backend that interprets its mechanisms."""
        model = self._with(self.graph, self.mechanisms)
        model.backend = backend
        return model

    def with_mechanisms(
        self,
        kernels: Mapping[str, Any],
        spaces: Mapping[str, Any] | None = None,
        backend: type[Backend[Any]] | None = None,
        **options: Any,
    ) -> CausalModel:
        """The same model with a table, a `Normal` or a sampling function for each variable.

        Each reads the variable's parents in the order of `parents`. `spaces` gives states or
        dimensions, and `backend` a class to use in place of the one that the kernels suggest.
        """
        from markovcat.causal.numbers import backend_for

        return self.with_backend(backend_for(self, kernels, spaces, backend, **options))

    def query(self, outcome: Names, do: Values = (), given: Values = ()) -> Any:
        """`P(outcome | given ‖ do)` from the mechanisms. A name without a value becomes an axis."""
        from markovcat.causal.numbers import query

        return query(self, outcome, do, given)

    def query_many(self, outcome: Names, given: Any, do: Mapping[str, Any] | None = None) -> Any:
        """An array with the distribution of `outcome` given each row of a data frame."""
        from markovcat.causal.numbers import query_many

        return query_many(self, outcome, given, do)

    def marginals(
        self, do: Mapping[str, Any] | None = None, given: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The distribution of every other observed variable, with the work shared."""
        from markovcat.causal.numbers import marginals

        return marginals(self, do, given)

    def sample(
        self, n: int, do: Mapping[str, Any] | None = None, seed: Any = None
    ) -> dict[str, Any]:
        """A column of `n` draws for each observed variable."""
        from markovcat.causal.numbers import sample

        return sample(self, n, do, seed)

    def separated(self, first: Names, second: Names, given: Names = ()) -> Separation:
        """id-separation (Definition 3.4): truthy with a `.proof`, or falsy with an `.open_path`."""
        from markovcat.causal.separation import Separation

        return Separation(self, first, second, given)

    def identify(
        self,
        outcome: Names,
        do: Names = (),
        given: Names = (),
        experiments: Iterable[Names] | None = None,
        policy: Mapping[str, Any] | None = None,
    ) -> Effect:
        """Express `P(outcome | given ‖ do)` in the laws at hand, or show that nothing can.

        `experiments` lists those laws, each as the set intervened on; the default is observation
        alone. `policy` maps variables to kernels that replace their mechanisms.
        """
        from markovcat.causal.effect import Effect
        from markovcat.causal.question import Question

        return Effect(Question.read(self, outcome, do, given, experiments, policy))

    def adjustment_sets(self, outcome: Names, do: Names) -> Iterator[frozenset[str]]:
        """Every minimal adjustment set, lazily. One empty set means that none is needed."""
        from markovcat.graphs.adjustment import minimal_adjustment_sets

        return minimal_adjustment_sets(self.graph, self.graph.known(do), self.graph.known(outcome))

    def draw(self, path: PathLike | None = None, graph: bool = False, **options: Any) -> Figure:
        """Draw the string diagram, or with `graph=True` the mixed graph."""
        from markovcat import drawing

        if graph:
            figure = drawing.graph_figure(self.graph, **options)
        else:
            figure = drawing.diagram_figure(self.wiring, **options)
        return figure if path is None else figure.save(path)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from markovcat import drawing

        return drawing.notebook_bundle(lambda: self.draw(graph=True))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, CausalModel)
            and self.graph == other.graph
            and self.backend == other.backend
        )

    def __hash__(self) -> int:
        return hash(self.graph)

    def __repr__(self) -> str:
        counts = (
            f"{len(self.observed)} observed, {len(self.latent)} latent, {len(self.inputs)} input"
        )
        numbers = f", {type(self.backend).__name__} mechanisms" if self.backend else ""
        return f"<CausalModel: {counts}{numbers}>"
