"""Diagrams of observed boxes, evaluated on the laws that a model gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from markovcat.causal.inference import mechanism, mechanism_boxes, states
from markovcat.causal.network import Network
from markovcat.errors import MarkovError, TooLargeError
from markovcat.memory import available, memory_budget
from markovcat.names import listing, state_key, unknown
from markovcat.notation.box_names import plain_source
from markovcat.progress import working
from markovcat.proofs.discharge import Report, discharge
from markovcat.questions.laws import Law, law_of, own_name, points
from markovcat.result import Result
from markovcat.syntax import to_box
from markovcat.wiring.assumptions import Assumption, sides_of
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.netlist import Key, assemble

OPTIONAL_SHARE = 16


def _check_law(model: Network, law: Box) -> None:
    """A law box may come from a model with fewer variables, but not with fewer inputs."""
    model.graph.known(law.dom + law.cod)
    if unset := [name for name in model.inputs if name not in law.dom]:
        raise MarkovError(
            f"{listing(unset)} is an input of this model but not of the question's. Evaluate on "
            f"the model before any intervention."
        )


class ObservedLaws:
    """What a model's mechanisms make of the laws among `boxes`. Calling it evaluates a wiring.

    `kernels` gives values to further boxes, and `others` a model to other populations. A
    population without one is as the target.
    """

    def __init__(
        self,
        target: Network,
        boxes: Sequence[Box],
        kernels: Mapping[Any, Any] | None = None,
        others: Mapping[str, Network] | None = None,
    ) -> None:
        if not isinstance(target, Network) or target.backend is None:
            raise MarkovError(
                "Evaluating needs a model with mechanisms. Read one from a file with tables, "
                "attach them with .with_mechanisms(...), or use .estimate(data)."
            )
        for box in boxes:
            if box.kind == "law":
                _check_law(target, box)
        self.target, self.others = target, others or {}
        self.laws = {box: law for box in boxes if (law := law_of(box))}
        kernels = self._further_kernels() | dict(kernels or {})
        meanings = {box: found for box in boxes if (found := self._meaning(box))}
        self.substitute = substitute = target.substitution(meanings)
        # A version of a conditional of the laws is a version of that conditional of the mechanisms.
        versions = {
            box if box.kind == "law" else substitute(box.wiring).nodes[0].box: kernel
            for box, kernel in zip(map(to_box, kernels), kernels.values())
        }
        self.backend = target.backend.extended(versions) if versions else target.backend

    def __call__(self, wiring: Wiring) -> Any:
        return self.backend(self.substitute(wiring))

    def _further_kernels(self) -> dict[Any, Any]:
        """The values of the states that select units, and of other populations' mechanisms."""
        target, kernels = self.target, dict[Any, Any]()
        for law in self.laws.values():
            for point, (name, state) in zip(points(law.selected), law.selected):
                listed = states(target, name)
                kernels[point.kernel] = [int(state_key(other) == state) for other in listed]
                if not any(kernels[point.kernel]):
                    raise unknown("state", state, listed, f"of {name!r}")
        for population, model in self.others.items():
            if not isinstance(model, Network) or model.graph.parents != target.graph.parents:
                raise MarkovError(f"The model of {population!r} must have the target's graph.")
            own = self._placed(Law((), population=population)).mechanisms(target.mechanisms)
            kernels |= {own[n].kernel: mechanism(model, n) for n in mechanism_boxes(target)}
        return kernels

    def _placed(self, law: Law) -> Law:
        differs = tuple(mechanism_boxes(self.target)) if law.population in self.others else ()
        return replace(law, differs=differs)

    def _meaning(self, box: Box) -> Wiring | None:
        """A law, or a conditional of one, in mechanisms. The latter skips the law's table."""
        node = plain_source(box)
        law = self.laws.get(node.box if node else box)
        if law is None:
            return self.target.kernel(box.cod, box.dom) if box.kind == "law" else None
        term = replace(law, measured=box.cod, given=(*box.dom[: box.given], *law.given))
        return self._placed(term if node else law).kernel(self.target.mechanisms, box.dom)

    def restated(self, condition: Assumption) -> Assumption:
        """A condition on the mechanisms of a graph, such as possible selection, in the model's."""
        return condition.mapped(self._restated)

    def _restated(self, wiring: Wiring) -> Wiring:
        """The model may name its hidden causes otherwise, so the kernel is assembled afresh."""
        boxes = [node.box for node in wiring.nodes]
        if not boxes or any(box.kind != "mechanism" for box in boxes):
            return wiring
        running = [box.cod[0] for box in boxes]
        read = {wire for node in wiring.nodes for wire in node.inputs if wire < len(wiring.dom)}
        variables = running + [wiring.dom[wire] for wire in read]
        if len(set(variables)) < len(variables):  # in several worlds, a name is no one wire
            return wiring
        keys: list[Key] = [t if i in read else i for i, t in enumerate(wiring.dom)]
        outputs = [keys[w] if w < len(keys) else wiring.types[w] for w in wiring.outputs]
        own = (at for at in self.others for box in boxes if box.name == own_name(box.cod[0], at))
        law = self._placed(Law((), population=next(own, None)))
        new = assemble(dict(zip(keys, wiring.dom)), law.mechanisms(self.target.mechanisms), outputs)
        return wiring if new == wiring else new


def discharge_in(
    model: Network,
    laws: Iterable[Box],
    conditions: Sequence[Assumption],
    populations: Mapping[str, Network] | None,
) -> Report:
    """Whether each condition on the boxes `laws` holds of the laws that a model gives."""
    boxes = [*laws, *definitions(*sides_of(conditions))]
    observed = ObservedLaws(model, boxes, others=populations)
    return discharge(map(observed.restated, conditions), observed.backend, observed.substitute)


@memory_budget()
def evaluate(
    model: Network,
    wiring: Wiring,
    kernels: Mapping[Any, Any] | None = None,
    alternative: Callable[[], Wiring] | None = None,
    populations: Mapping[str, Network] | None = None,
) -> Result:
    """The value of a wiring. It sees the mechanisms only through the laws that they make.

    Where the value is only bounded, an `alternative` formula for it may tighten the bounds. That
    is optional work, which is left out unless it fits in a small share of the budget.
    """

    def value_of(formula: Wiring) -> Any:
        return ObservedLaws(model, definitions(formula), kernels, populations)(formula)

    with working("Evaluating the formula"):
        value: Result = value_of(wiring)
        if alternative and isinstance(value, Result) and not value.determined:
            with suppress(TooLargeError), memory_budget(max(available() // OPTIONAL_SHARE, 1)):
                return value.intersect(value_of(alternative()))
        return value
