"""Separation in a causal model, with the proof of the independence that it implies."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Unpack

from markovcat import drawing
from markovcat.causal.network import Network
from markovcat.files import PathLike
from markovcat.graphs.separation import Path, is_separated, open_path
from markovcat.names import Names, as_names, independence_text
from markovcat.verdict import Verdict

if TYPE_CHECKING:
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.proofs.independence import Independence
    from markovcat.proofs.proof import Proof
    from markovcat.syntax.diagram import Diagram


class Separation(Verdict):
    """Truthy if `given` id-separates `first` from `second`. Its evidence is built on first use."""

    holds: bool = False

    def __init__(self, model: Network, first: Names, second: Names, given: Names = ()) -> None:
        self.model = model
        self.first, self.second, self.given = map(as_names, (first, second, given))
        if model.latent:
            for names in (self.first, self.second, self.given):
                model.visible(names, "in a question of separation")
        self.holds = is_separated(model.graph, self.first, self.second, self.given)

    @cached_property
    def open_path(self) -> Path | None:
        """A path that nothing blocks. It may end at an input, which always counts as `second`."""
        return None if self else open_path(self.model.graph, self.first, self.second, self.given)

    @cached_property
    def independence(self) -> Independence | None:
        """The strong global Markov property (Theorem 3.6) for these sets."""
        from markovcat.proofs.independence import Independence

        if not self:
            return None
        # All separations are about the one observable kernel, so the separoid rules combine them.
        wiring = self.model.wiring
        wire = dict(zip(self.model.observed, wiring.outputs))
        wire.update(zip(self.model.inputs, range(len(wiring.dom))))
        x, y, z = (tuple(wire[n] for n in side) for side in (self.first, self.second, self.given))
        return Independence(wiring, x, y, z)

    @property
    def proof(self) -> Proof | None:
        """The proof of `K(first, second, given) = Q(first ‖ given) ⊗ K(second, given)`."""
        return None if self.independence is None else self.independence.proof

    @property
    def witness(self) -> Diagram | None:
        """The kernel Q of `proof`, or None if the sets are not separated."""
        return None if self.independence is None else self.independence.witness

    def draw(self, path: PathLike | None = None, **options: Unpack[DrawingKeywords]) -> Figure:
        """Draw the factorisation, or the graph with the open path."""
        if self.proof is not None:
            return self.proof.draw(path, **options)
        route = self.open_path or Path(())
        edges = [(b, "->", a) if arrow == "<-" else (a, arrow, b) for a, arrow, b in route.edges]
        figure = drawing.graph_figure(self.model.graph, route, edges, self.given, **options)
        return figure.saved_to(path)

    def __str__(self) -> str:
        claim = independence_text(self.first, self.second, self.given)
        return claim if self else f"not {claim}: the path {self.open_path} is open"

    def __repr__(self) -> str:
        return f"<Separation {self}>"
