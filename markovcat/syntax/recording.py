"""The wires of a program, and the calls that are recorded while it is defined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

from markovcat.errors import MarkovError
from markovcat.wiring.core import Builder, Wiring

recording: ContextVar[Builder | None] = ContextVar("recording", default=None)


@dataclass(frozen=True, eq=False)
class Wire:
    """A value inside a program. It may be used any number of times."""

    builder: Builder
    number: int

    def __bool__(self) -> NoReturn:
        raise MarkovError("A wire has no value to branch on. Put the choice inside a Kernel.")

    def __add__(self, other: object) -> NoReturn:
        raise MarkovError("A wire has no arithmetic. Make the operation a deterministic Kernel.")

    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__

    def __iter__(self) -> Iterator[Wire]:
        raise MarkovError("One wire has no parts. This kernel has one output, so use it as it is.")

    def __getitem__(self, position: int) -> Wire:
        return next(iter(self))

    def __repr__(self) -> str:
        return f"<wire of type {self.builder.types[self.number]}>"


NestedWires: TypeAlias = "Wire | Sequence[NestedWires]"


def wire_numbers(builder: Builder, values: Sequence[object]) -> list[int]:
    numbers = []
    for value in values:
        if isinstance(value, tuple | list):
            numbers += wire_numbers(builder, value)
        elif isinstance(value, Wire) and value.builder is builder:
            numbers.append(value.number)
        else:
            raise MarkovError(
                f"{value!r} is not a wire of this program. Use its arguments and the results of "
                f"its kernels; a constant is a Kernel with no inputs."
            )
    return numbers


def apply(wiring: Wiring, arguments: Sequence[object]) -> Wire | tuple[Wire, ...]:
    """Record a call in the program that is being defined."""
    builder = recording.get()
    if builder is None:
        raise MarkovError(
            "A diagram can be called only inside an @mc.program. For numbers, call a backend on it."
        )
    numbers = wire_numbers(builder, arguments)
    outputs = tuple(Wire(builder, number) for number in builder.inline(wiring, numbers))
    return outputs[0] if len(outputs) == 1 else outputs
