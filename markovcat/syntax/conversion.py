"""Terms to and from DisCoPy's types, boxes and layers."""

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, cast

from discopy import cat, markov, monoidal, symmetric
from discopy.monoidal import Ty

from markovcat.errors import MarkovError
from markovcat.notation import formulas
from markovcat.wiring import terms
from markovcat.wiring.core import Box, Types, Wiring


def type_names(types: Ty | str) -> Types:
    """The names in a DisCoPy type. A `str` is one type."""
    if isinstance(types, str):
        return (types,)
    if not isinstance(types, Ty):
        raise MarkovError(
            f"Expected a type but got {types!r}. Make one with mc.Ty('X'), join several with @, "
            f"and write mc.Ty() for none."
        )
    return tuple(space.name for space in types.inside)


def refusal(operation: str) -> Any:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise MarkovError(
            f"A Markov category has no {operation}. Build diagrams from kernels, copy, discard "
            f"and swap; to reverse a kernel, take a conditional."
        )

    return refuse


def _leaf(box: Any) -> terms.DiagramTerm:
    """The term for a box of a DisCoPy layer."""
    if hasattr(box, "term"):  # one of ours
        return cast(terms.DiagramTerm, box.term)
    refused = {markov.Merge: "merge", markov.Trace: "trace", cat.Sum: "sum", cat.Bubble: "bubble"}
    for kind, operation in refused.items():
        if isinstance(box, kind):
            refusal(operation)()
    if box.is_dagger:
        refusal("dagger")()
    if isinstance(box, markov.Copy):
        return terms.Copy(type_names(box.dom)[0], len(box.cod))
    if isinstance(box, symmetric.Swap):
        return terms.Swap(*type_names(box.dom))
    if isinstance(box.data, Box):
        return box.data
    # DisCoPy tells boxes apart by their data, so it must stay a part of the name.
    name = box.name if box.data is None else f"{box.name}[{box.data!r}]"
    return Box(name, type_names(box.dom), type_names(box.cod))


def steps_of(inside: Iterable[Any]) -> Iterator[tuple[terms.DiagramTerm, int]]:
    """The boxes of DisCoPy's layers, with their offsets."""
    for layer in inside:
        offset = 0
        for position, item in enumerate(layer):
            if position % 2:
                yield _leaf(item), offset
            offset += len(item.cod if position % 2 else item)


def plain_box(leaf: Box | terms.Copy | terms.Swap) -> markov.Box:
    if isinstance(leaf, Box):
        data = None if leaf == Box(leaf.name, leaf.dom, leaf.cod) else leaf
        return markov.Box(formulas.box_name(leaf), Ty(*leaf.dom), Ty(*leaf.cod), data=data)
    if isinstance(leaf, terms.Copy):
        return markov.Copy(Ty(leaf.space), leaf.legs)
    return markov.Swap(Ty(leaf.left), Ty(leaf.right))


def layers_of(term: terms.DiagramTerm, make: Any) -> tuple[Any, ...]:
    """DisCoPy's layers, in which `make` gives the box for each leaf."""
    row, inside = list(term.dom), []
    for leaf, offset in terms.flatten(term):
        if isinstance(leaf, terms.PlainWires):
            continue
        for piece, shift in terms.spell_out(leaf) if isinstance(leaf, Wiring) else [(leaf, 0)]:
            start, stop = offset + shift, offset + shift + len(piece.dom)
            inside.append(monoidal.Layer(Ty(*row[:start]), make(piece), Ty(*row[stop:])))
            row[start:stop] = piece.cod
    return tuple(inside)
