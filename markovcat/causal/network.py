"""A causal Bayesian network with latent and input nodes (Definition 1.4), and its interventions.

Every algorithm of this package takes a `Network`. `CausalModel` adds a method for each of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from markovcat.causal import mechanisms
from markovcat.causal.own_boxes import OwnBoxes, Retyping
from markovcat.graphs import roles
from markovcat.graphs.mixed_graph import Edge, MixedGraph
from markovcat.names import Names
from markovcat.syntax import to_diagram
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import assemble
from markovcat.wiring.substitution import Substitution

if TYPE_CHECKING:
    import typing_extensions

    from markovcat.backends.protocol import Backend
    from markovcat.checker import Theorem
    from markovcat.proofs.proof import Proof
    from markovcat.syntax.diagram import Diagram

# Names, some of which may have values.
Values: TypeAlias = Names | Mapping[str, Any]
# The class of a model. What is found about a model gives its witnesses in that class.
if TYPE_CHECKING:
    N = typing_extensions.TypeVar("N", bound="Network", covariant=True, default="Network")
else:  # `typing` has no defaults before Python 3.13
    N = TypeVar("N")


class Network:
    """A graph, a box for each variable and, if it has numbers, a backend for those boxes.

    `mechanisms` and `kernel` have a type for each variable. A model that was read off a diagram
    has `own_boxes` for them, which its `diagram`, its proofs and its backend are about.
    """

    def __init__(self, graph: MixedGraph, own_boxes: OwnBoxes | None = None) -> None:
        self.graph, self.own_boxes = graph, own_boxes
        self.backend: Backend[Any] | None = None

    def _with(self, graph: MixedGraph, parts: mechanisms.Mechanisms) -> Self:
        model = type(self)(graph)
        model.mechanisms, model.own_boxes, model.backend = parts, self.own_boxes, self.backend
        return model

    @property
    def observed(self) -> tuple[str, ...]:
        """The variables that are neither latent nor inputs, in the order of declaration."""
        return self.graph.observed

    @property
    def latent(self) -> tuple[str, ...]:
        """The variables that are not measured."""
        return self.graph.latent

    @property
    def inputs(self) -> tuple[str, ...]:
        """The variables that are set from outside, and so have no law."""
        return self.graph.inputs

    @property
    def directed(self) -> tuple[Edge, ...]:
        """Each edge `a -> b` as `(a, b)`."""
        return self.graph.directed

    @property
    def bidirected(self) -> tuple[Edge, ...]:
        """Each edge `a <-> b` as `(a, b)`."""
        return self.graph.bidirected

    def parents(self, name: str) -> tuple[str, ...]:
        """The parents of a variable, in the order in which its mechanism reads them."""
        return self.graph.parents[self.graph.known(name)[0]]

    def visible(self, names: Names | None, role: str, inputs: bool = True) -> tuple[str, ...]:
        """Read the names that play `role` in a question. A latent one is refused."""
        return roles.visible(self.graph, names, role, inputs)

    @cached_property
    def mechanisms(self) -> mechanisms.Mechanisms:
        """The box that makes each variable, with the names of the wires that it reads."""
        return mechanisms.mechanisms_of(self.graph)

    def kernel(self, outputs: Sequence[str], inputs: Sequence[str]) -> Wiring:
        """The wiring of `P(outputs ‖ do(inputs))`. `inputs` includes those of the model."""
        return assemble({name: name for name in inputs}, self.mechanisms, outputs)

    def substitution(self, boxes: Mapping[Box, Wiring] | None = None) -> Substitution:
        """Replace `boxes`, then put in the model's own boxes and types, as its backend needs."""
        return Retyping(self.own_boxes, boxes) if self.own_boxes else Substitution(boxes or {})

    def in_own_boxes(self, wiring: Wiring) -> Wiring:
        """A wiring of `mechanisms`, in the boxes and types that the model was made of."""
        return self.substitution()(wiring) if self.own_boxes else wiring

    def own_proof(self, proof: Proof) -> Proof:
        """A proof about `mechanisms`, in the boxes and types that the model was made of."""
        return self.own_boxes.proof(proof) if self.own_boxes else proof

    def graph_theorem(self, theorem: Theorem) -> Theorem:
        """The theorem about `mechanisms` that one about the own boxes is an instance of, if any."""
        if self.own_boxes and theorem.rule == "INSTANTIATE":
            (ours,) = self.own_boxes.instances(theorem.premises[0])
            stated = theorem.lhs, theorem.rhs, theorem.assumptions
            if (ours.lhs, ours.rhs, ours.assumptions) == stated:
                return theorem.premises[0]
        return theorem

    @cached_property
    def wiring(self) -> Wiring:
        """The normal form of `diagram`."""
        return self.in_own_boxes(self.kernel(self.observed, self.inputs))

    @property
    def diagram(self) -> Diagram:
        """The observable kernel, from the inputs to the observed variables."""
        return to_diagram(self.wiring)

    def project(self) -> Self:
        """The observable mixed graph, as a model without latent nodes."""
        return type(self)(self.graph.projection) if self.latent else self

    def hide(self, names: Names) -> Self:
        """The same model with more of its variables latent."""
        hidden = self.graph.known(names)
        return self._with(self.graph.hide(hidden), mechanisms.hidden(self.mechanisms, hidden))

    def with_latent(self, names: tuple[str, ...]) -> Self:
        """The same model with just these variables latent."""
        graph = replace(self.graph, latent=names)
        return self._with(graph, mechanisms.hidden(self.mechanisms, names))

    def without_marks(self) -> Self:
        """The same model, with no node marked exposure, outcome, adjusted or selected."""
        return self._with(replace(self.graph, marks={}), self.mechanisms)

    def do(self, names: Names) -> Self:
        """The hard intervention of Definition 1.7: the variables become inputs."""
        cut = set(self.visible(names, "intervened on"))
        kept = {name: part for name, part in self.mechanisms.items() if name not in cut}
        return self._with(self.graph.do(cut), kept)

    def soft(self, names: Names) -> Self:
        """The soft intervention of Definition 1.7: the new input `I_X` sets X unless it is "⋆"."""
        targets = [name for name in self.visible(names, "intervened on") if name not in self.inputs]
        return self._with(self.graph.soft(targets), mechanisms.switched(self.mechanisms, targets))

    def with_backend(self, backend: Backend[Any]) -> Self:
        """The same model, with a backend that interprets its mechanisms."""
        model = self._with(self.graph, self.mechanisms)
        model.backend = backend
        return model

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Network)
            and self.graph == other.graph
            and self.own_boxes == other.own_boxes
            and self.backend == other.backend
        )

    def __hash__(self) -> int:
        return hash(self.graph)

    def __repr__(self) -> str:
        counts = (
            f"{len(self.observed)} observed, {len(self.latent)} latent, {len(self.inputs)} input"
        )
        numbers = f", {type(self.backend).__name__} mechanisms" if self.backend else ""
        return f"<{type(self).__name__}: {counts}{numbers}>"
