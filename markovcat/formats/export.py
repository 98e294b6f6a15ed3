"""What a writer takes from a model, and the refusal of what its target cannot hold."""

from fractions import Fraction
from typing import Any

from markovcat.causal.model import CausalModel
from markovcat.errors import MarkovError
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import listing

_REMEDIES = {
    "input": "Use the model as it was before any intervention",
    "latent": 'Write it with drop="latents" to make them observed',
    "selected": 'Write it with drop="marks"',
}


def refuse_losses(graph: MixedGraph, target: str, *roles: str) -> None:
    """Refuse a graph that has a node in one of `roles`, which `target` cannot record."""
    holders = {"latent": graph.latent, "input": graph.inputs, **graph.marks}
    for role in roles:
        if holders.get(role):
            raise MarkovError(
                f"{target} would lose the mark {role} on {listing(holders[role])}. "
                f"{_REMEDIES[role]}, or keep the graph as dagitty or DOT."
            )


def kernels_of(model: CausalModel, kind: type[Any], needed: str, target: str) -> dict[str, Any]:
    """The mechanism of each variable, which must be a `kind`, for a target that holds a network."""
    if model.bidirected:
        raise MarkovError(
            f"{target} cannot hold the edge {' <-> '.join(model.bidirected[0])}. Use dagitty."
        )
    found = {name: model.mechanism(name) for name in model.graph.nodes} if model.backend else {}
    if not found or not all(isinstance(mechanism, kind) for mechanism in found.values()):
        held = f"{type(model.backend).__name__} ones" if model.backend else "none"
        raise MarkovError(
            f"{target} needs {needed} mechanisms, and the model has {held}. Give it some "
            f"with with_mechanisms, or write its graph as dagitty or DOT."
        )
    if joint := [name for name, mechanism in found.items() if len(mechanism.outputs) > 1]:
        raise MarkovError(f"{target} cannot hold the box {joint[0]!r}, which has several outputs.")
    return found


def tables_of(model: CausalModel, target: str) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The states of each variable as text, and its table in floats with the parents first."""
    from markovcat.backends.finite.table import Table

    tables = kernels_of(model, Table, "Finite", target)
    for name, table in tables.items():
        if not isinstance(table.array.flat[0], float | Fraction):
            raise MarkovError(f"{target} needs probabilities, and {name!r} has other entries.")
    states = {name: list(map(str, table.states[name])) for name, table in tables.items()}
    return states, {name: table.array.astype(float) for name, table in tables.items()}
