"""Almost-sure equalities taken apart, moved to another measure, and got from completeness."""

from collections.abc import Iterator, Sequence

from markovcat.errors import MarkovError
from markovcat.proofs.tactics.matching import Host, kept_outputs
from markovcat.proofs.tactics.rules import kernel_from
from markovcat.wiring.calculus import after, composite
from markovcat.wiring.core import Box, Builder, Wiring
from markovcat.wiring.netlist import parts_of


def with_inputs(p: Wiring, hidden: Sequence[int]) -> Wiring:
    """`p` with some inputs passed on, so that a kernel that follows it may read them too."""
    labels = [*p.output_labels, *(p.labels[wire] for wire in hidden)]
    return p.select([*p.outputs, *hidden], labels)


def _between(wiring: Wiring, wires: Sequence[int], outputs: Sequence[int]) -> Wiring | None:
    """The boxes that make `outputs` from `wires`, or none if they need another input."""
    try:
        return kernel_from(wiring, wires, parts_of(wiring), outputs)
    except MarkovError:
        return None


def last_factor(joint: Wiring, p: Wiring) -> Wiring | None:
    """The `f` for which `joint` is `f ⊗ p`, if there is one."""
    cut = len(joint.cod) - len(p.cod)
    if cut < 0 or (joint.dom, joint.cod[cut:]) != (p.dom, p.cod):
        return None
    f = _between(joint, joint.outputs[cut:], joint.outputs[:cut])
    return f if f and after(f, p) == joint else None


def factors(wiring: Wiring, p: Wiring) -> Iterator[Wiring]:
    """Kernels `f` for which `wiring` is `f ∘ p`. The last may ignore what `p` makes."""
    if wiring.dom != p.dom:
        return
    marker, host = Box("", p.dom, p.cod, kind="hole"), Host(wiring)
    for kept in kept_outputs(p, marker.wiring):
        filling = marker.wiring.keep(kept)
        for embedding in host.embeddings(p.keep(kept)):
            for match in embedding.matches(filling):
                marked = match.around(filling)
                for node in marked.nodes:
                    f = node.box == marker and _between(marked, node.outputs, marked.outputs)
                    if f and composite(f, p) == wiring:
                        yield f
    if state := _between(wiring, (), wiring.outputs):
        builder = Builder(p.cod, p.output_labels)
        yield builder.finish(builder.inline(state, ()), wiring.output_labels)
