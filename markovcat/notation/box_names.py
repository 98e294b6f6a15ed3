"""The name of one box, such as `f` or `P(Y | X)`."""

from collections.abc import Hashable, Iterable, Sequence

from markovcat.names import printable
from markovcat.notation.deferred import Deferred, Plain
from markovcat.notation.symbols import TEXT, Notation
from markovcat.questions.laws import law_of
from markovcat.wiring.core import Box, Wiring


def plain_source(box: Box) -> Plain | None:
    """What `box` is only a marginal or a conditional of, if it is."""
    if type(box) is Deferred and box.plain:
        return box.plain
    source = box.source
    if source is None or box.alias or box.kind == "continuous" or len(source.nodes) != 1:
        return None
    generator, inputs, start = source.nodes[0]
    ports = tuple([wire - start for wire in source.outputs])
    is_plain = len(set(ports)) == len(ports) and min(ports) >= 0 and generator.source is None
    return Plain(generator, inputs, ports) if is_plain else None


def is_sub_model(wiring: Wiring | None) -> bool:
    """Whether a wiring is a marginal of a causal model in which its inputs are set."""
    if wiring is None or min(wiring.outputs, default=-1) < len(wiring.dom):
        return False
    boxes = (node.box for node in wiring.nodes if node.box.kind == "mechanism")
    names = {box.name for box in boxes if box.cod == (box.name,)}  # those of the target population
    distinct = len(names) == len(wiring.nodes) and len(set(wiring.outputs)) == len(wiring.outputs)
    return distinct and not any(
        name in names for i, name in enumerate(wiring.dom) if i in wiring.read
    )


def model_term(
    wiring: Wiring,
    outputs: Iterable[str],
    given: Sequence[str],
    inputs: Sequence[str],
    notation: Notation,
    head: str | None = None,
) -> str:
    """`P*(outputs | given ‖ do(inputs))`."""
    acts = ", ".join(name for wire, name in enumerate(inputs) if wire in wiring.read)
    action = [f"{notation.do}({acts})"] if acts else []
    return notation.call(head or notation.model, outputs, given, action)


def is_one_term(box: Box) -> bool:
    """Whether a box prints as one probability term."""
    if plain_source(box) or box.source is None:
        return True
    return box.kind == "conditional" and not box.alias and is_sub_model(box.source)


def is_framed(box: Box) -> bool:
    """Whether the option `frames` draws a box as its definition, for want of a telling name."""
    return box.source is not None and not box.alias and not plain_source(box)


def shows_model(box: Box) -> bool:
    """Whether a box is written with `P*`."""
    return is_one_term(box) and is_sub_model(box.source)


def generator_of(box: Box, plain: Plain | None) -> Box | None:
    """The generator that a box is printed as a term of, if there is one."""
    if plain:
        return plain.box if plain.box.kind != "mechanism" else None
    return box if box.source is None else None


def head_of(box: Box, notation: Notation) -> str:
    """The symbol before the parenthesis."""
    if box.alias:
        return printable(box.alias) if notation is TEXT else notation.name(box.alias)
    if box.source is None:
        if box.kind == "mechanism":
            return notation.subscript("f" if box.deterministic else "P", notation.name(box.name))
        if box.kind == "closing":
            return notation.any_state
        if law := law_of(box):
            return "P" if law.population is None else f"P[{notation.name(law.population)}]"
        return printable(box.name) if notation is TEXT else notation.name(box.name)
    if not is_one_term(box):
        return notation.continuous if box.kind == "continuous" else "Q" if box.observed else "K"
    return (
        notation.model if is_sub_model(box.source) else head_of(box.source.nodes[0].box, notation)
    )


def term_of(
    box: Box,
    plain: Plain | None,
    head: str,
    outputs: Iterable[str],
    reads: list[str],
    notation: Notation,
) -> str:
    """One probability term, for a generator or a `plain` conditional of one."""
    if plain and box.observed and plain.box.name == "P" and len(reads) == box.given:
        return notation.call(head, outputs, reads, ())  # most terms are of the observed law
    if not box.observed and box.source and is_sub_model(box.source):
        conditions, inputs = reads[: box.given], reads[box.given :]
        return model_term(box.source, outputs, conditions, inputs, notation, head)
    given: list[str] = []
    if plain:
        given, reads = reads[: box.given], [reads[box.given + wire] for wire in plain.inputs]
        box = plain.box
    if box.kind == "law":
        acts = [f"{notation.do}({', '.join(reads[: box.given])})"] if box.given else []
        reads = reads[box.given :]
        if law := law_of(box):
            states = ["=".join(map(notation.name, pair)) for pair in law.selected]
            acts, reads = [*reads[: len(law.given)], *acts, *states], reads[len(law.given) :]
        given += acts
    return notation.call(head, outputs, given, reads)


def box_name(
    box: Box,
    notation: Notation = TEXT,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    number: int | None = None,
) -> str:
    """A short name for a box. That of a conditional shows the labels of its ports."""
    head = head_of(box, notation)
    head = head if number is None else notation.numbered(head, number)
    if box.alias or (box.source is None and not law_of(box)):
        return head
    reads = [notation.name(name) for name in (box.input_labels if inputs is None else inputs)]
    writes = [notation.name(name) for name in (box.output_labels if outputs is None else outputs)]
    if is_one_term(box):
        return term_of(box, plain_source(box), head, writes, reads, notation)
    return notation.call(head, writes, reads[: box.given], reads[box.given :])


def _meaning(box: Box, port: int) -> Hashable:
    """Which conditional law one output of a defined box has."""
    source = box.source or box.wiring
    if not is_one_term(box):
        return box
    if is_sub_model(source):
        return frozenset(node.box for node in source.nodes), box.cod[port]
    generator, inputs, start = source.nodes[0]
    wires = source.outputs[port], *source.outputs[len(box.cod) :]
    return generator, inputs, tuple([wire - start for wire in wires])


def namesakes(boxes: Iterable[Box]) -> dict[Box, int]:
    """A number for each defined box whose name could be taken for that of another."""
    defined = [box for box in dict.fromkeys(boxes) if box.source is not None]
    groups: dict[Hashable, dict[Box, Hashable]] = {}
    for box in defined:
        generator = generator_of(box, plain_source(box))
        look = head_of(box, TEXT), box.given, generator and (generator.given, generator.name)
        for reads, writes in ((box.dom, box.cod), (box.input_labels, box.output_labels)):
            for port, name in enumerate(writes):
                groups.setdefault((look, reads, name), {})[box] = _meaning(box, port)
    alike = {box for group in groups.values() if len(set(group.values())) > 1 for box in group}
    return {box: number for number, box in enumerate(filter(alike.__contains__, defined), 1)}
