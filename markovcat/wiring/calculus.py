"""The probability calculus of Definition 1.1, which wires by label."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import index
from typing import TypeAlias

from markovcat.errors import MarkovError
from markovcat.names import as_tuple, unknown
from markovcat.wiring.core import Box, Builder, Types, Wiring

Ports: TypeAlias = str | int | Iterable[str | int]


def _only(found: Sequence[int], label: str, side: str) -> int:
    if len(found) > 1:
        raise MarkovError(
            f"The label {label!r} is ambiguous: {len(found)} {side}s have it. Tell them apart "
            f"with .named(...), or give an output's position."
        )
    return found[0]


def _where(labels: Types) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        places.setdefault(label, []).append(position)
    return places


def positions(wiring: Wiring, ports: Ports | None) -> tuple[int, ...]:
    """The positions of the outputs that `ports` gives by label or position."""
    places, count = _where(wiring.output_labels), len(wiring.cod)
    found = []
    for port in as_tuple(ports):
        if isinstance(port, str):
            if port not in places:
                raise unknown("output", port, places)
            found.append(_only(places[port], port, "output"))
        elif hasattr(port, "__index__") and -count <= port < count:
            found.append(index(port) % count)
        else:
            raise MarkovError(
                f"There is no output {port}. Give a label as text, or a position below {count}."
            )
    return tuple(found)


def wires(wiring: Wiring, ports: Ports | None) -> tuple[int, ...]:
    """The wires that `ports` gives, where a label may also be an input's."""
    places = _where(wiring.input_labels + wiring.output_labels)
    boundary = (*range(len(wiring.dom)), *wiring.outputs)
    found = []
    for port in as_tuple(ports):
        if not isinstance(port, str):
            found += [wiring.outputs[position] for position in positions(wiring, port)]
        elif port in places:
            found.append(_only(list({boundary[i] for i in places[port]}), port, "wire"))
        else:
            raise unknown("wire", port, places)
    return tuple(found)


def port_labels(labels: str | Iterable[str] | None, current: Types, side: str) -> Types:
    """Check that there is one label for each port. `None` keeps the current ones."""
    new = current if labels is None else as_tuple(labels)
    if len(new) != len(current) or not all(isinstance(label, str) for label in new):
        raise MarkovError(
            f"The diagram has {len(current)} {side}s but the labels are {list(new)}. "
            f"Give one piece of text for each."
        )
    return new


def named(
    wiring: Wiring, inputs: Iterable[str] | None = None, outputs: Iterable[str] | None = None
) -> Wiring:
    """The same wiring with new labels on its ports."""
    input_labels = port_labels(inputs, wiring.input_labels, "input")
    output_labels = port_labels(outputs, wiring.output_labels, "output")
    labels = list(wiring.labels)
    for wire, label in zip(wiring.outputs[::-1], output_labels[::-1]):
        labels[wire] = label
    labels[: len(input_labels)] = input_labels
    return replace(wiring, labels=tuple(labels), output_labels=output_labels)


def marginal(wiring: Wiring, keep: Ports) -> Wiring:
    """Discard every output outside `keep`."""
    return wiring.keep(positions(wiring, keep))


def conditional(wiring: Wiring, of: Ports, given: Ports = (), *, name: str | None = None) -> Box:
    """A version of the conditional of `of` given `given`. It reads `given`, then the inputs."""
    if not isinstance(name, str | None):
        raise MarkovError(f"A conditional's name is text or an mc.Math, but got {name!r}.")
    targets, conditions = positions(wiring, of), positions(wiring, given)
    return Box.defined(wiring.keep(targets + conditions), len(conditions), alias=name or "")


def product(later: Wiring, earlier: Wiring) -> Wiring:
    """Run `earlier`, then `later` on its outputs and inputs by label, keeping every output."""
    made, shared, wanted = map(
        _where, (earlier.output_labels, earlier.input_labels, later.input_labels)
    )
    for label in wanted.keys() & (made.keys() | shared.keys()):
        _only(wanted[label], label, "input")
    free = [i for i, label in enumerate(later.input_labels) if label not in made]
    dom = [later.dom[i] for i in free]
    labels = [later.input_labels[i] for i in free]
    reads = {position: wire for wire, position in enumerate(free)}
    earlier_reads = []
    for space, label in zip(earlier.dom, earlier.input_labels):
        if label in wanted and label not in made:
            _only(shared[label], label, "input")
            earlier_reads.append(reads[wanted[label][0]])
        else:
            earlier_reads.append(len(dom))
            dom.append(space)
            labels.append(label)
    builder = Builder(dom, labels)
    first = builder.inline(earlier, earlier_reads)
    for position, label in enumerate(later.input_labels):
        if label in made:
            reads[position] = first[_only(made[label], label, "output")]
    second = builder.inline(later, [reads[i] for i in range(len(later.dom))])
    return builder.finish(second + first, later.output_labels + earlier.output_labels)


def identity(types: Sequence[str], labels: Sequence[str] | None = None) -> Wiring:
    """Plain wires."""
    return Builder(types, labels).finish(range(len(types)))


def after(later: Wiring, earlier: Wiring) -> Wiring:
    """`later ⊗ earlier` by position: `later` reads the first outputs of `earlier`, all kept."""
    builder = Builder(earlier.dom, earlier.input_labels)
    first = builder.inline(earlier, builder.inputs)
    second = builder.inline(later, first[: len(later.dom)])
    return builder.finish(second + first, later.output_labels + earlier.output_labels)


def composite(f: Wiring, p: Wiring) -> Wiring:
    """`f ∘ p` by position."""
    return after(f, p).keep(range(len(f.cod)))


def beside(types: Types, f: Wiring) -> Wiring:
    """`f` after some plain wires, which are the first inputs and the first outputs."""
    if not types:
        return f
    builder = Builder(types + f.dom, types + f.input_labels)
    made = builder.inline(f, builder.inputs[len(types) :])
    return builder.finish([*range(len(types)), *made], types + f.output_labels)


def disintegrated(conditional: Box) -> Wiring:
    """A conditional after its marginal, which is to equal its source (Definition 1.1)."""
    joint = conditional.source or conditional.wiring
    builder = Builder(joint.dom, joint.input_labels)
    kept = builder.inline(joint, builder.inputs)[len(conditional.cod) :]
    made = builder.add(conditional, [*kept, *builder.inputs])
    return builder.finish([*made, *kept], joint.output_labels)


def copy_law(f: Wiring) -> tuple[Wiring, Wiring]:
    """The two sides of `f >> copy = copy >> f @ f`."""
    builder = Builder(f.dom, f.input_labels)
    twice = builder.inline(f, builder.inputs) + builder.inline(f, builder.inputs)
    return f.select(f.outputs * 2), builder.finish(twice)
