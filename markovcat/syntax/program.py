"""Diagrams written as Python functions on wires."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

from markovcat.errors import MarkovError
from markovcat.syntax.diagram import Diagram, Ty, type_names
from markovcat.wiring.core import Builder, Wiring, type_text

_recording: ContextVar[Builder | None] = ContextVar("recording", default=None)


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

    def __repr__(self) -> str:
        return f"<wire of type {self.builder.types[self.number]}>"


def _numbers(builder: Builder, values: Sequence[object]) -> list[int]:
    numbers = []
    for value in values:
        if isinstance(value, tuple | list):
            numbers += _numbers(builder, value)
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
    builder = _recording.get()
    if builder is None:
        raise MarkovError(
            "A diagram can be called only inside an @mc.program. For numbers, call a backend on it."
        )
    numbers = _numbers(builder, arguments)
    outputs = tuple(Wire(builder, number) for number in builder.inline(wiring, numbers))
    return outputs[0] if len(outputs) == 1 else outputs


def program(*dom: Ty) -> Callable[[Callable[..., Any]], Diagram]:
    """Turn a function with one argument for each wire of `dom` into a diagram.

    Using a value twice copies it, and calling a kernel twice runs it twice. A function that
    returns a dictionary labels its outputs with the keys.

    >>> from markovcat import Kernel, copy
    >>> f = Kernel("f", Ty("X"), Ty("Y"))
    >>> @program(Ty("X"))
    ... def shared(x):
    ...     y = f(x)
    ...     return y, y
    >>> shared == f >> copy(Ty("Y"))
    True
    """
    if len(dom) == 1 and callable(dom[0]):
        raise MarkovError("A program needs its input types: write @mc.program(X) or @mc.program().")
    types = tuple(name for part in dom for name in type_names(part))

    def record(function: Callable[..., Any]) -> Diagram:
        from inspect import signature

        builder = Builder(types)
        arguments = [Wire(builder, number) for number in builder.inputs]
        try:
            signature(function).bind(*arguments)
        except TypeError as error:
            raise MarkovError(
                f"A program on {type_text(types)} takes {len(types)} arguments: {error}."
            ) from error
        token = _recording.set(builder)
        try:
            result = function(*arguments)
        finally:
            _recording.reset(token)
        labelled = isinstance(result, dict)
        values = list(result.values()) if labelled else [] if result is None else [result]
        diagram = Diagram.from_term(builder.finish(_numbers(builder, values)))
        return diagram.named(outputs=list(result)) if labelled else diagram

    return record
