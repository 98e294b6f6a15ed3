"""`Diagram` and `Kernel`: DisCoPy diagrams whose `==` is that of the free Markov category."""

from __future__ import annotations

from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NoReturn, Unpack, cast

from discopy import cat, markov, monoidal
from discopy.utils import factory

from markovcat import drawing
from markovcat.drawing.drawable import Drawable
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.names import Names
from markovcat.notation import formulas
from markovcat.syntax.conversion import layers_of, plain_box, refusal, steps_of, type_names
from markovcat.syntax.recording import NestedWires, Wire, apply
from markovcat.wiring import calculus, terms
from markovcat.wiring.calculus import Ports
from markovcat.wiring.core import Box, Types, Wiring, type_text

if TYPE_CHECKING:
    from markovcat.drawing import DrawingKeywords, Figure


class _TyFactory(type):
    """Makes DisCoPy's own types. Those of a subclass would print and hash differently."""

    def __call__(cls, *names: object) -> Any:
        wrong = [name for name in names if not isinstance(name, str | cat.Ob)]
        if wrong:
            raise MarkovError(
                f"A type is named by text, but got {wrong[0]!r}. Write mc.Ty('X') or "
                f"mc.Ty('X', 'Y'), and give the number of states to a backend."
            )
        return monoidal.Ty(*names)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, monoidal.Ty)


class Ty(monoidal.Ty, metaclass=_TyFactory):  # type: ignore[misc]
    """A list of named spaces, such as `Ty("X")` or `Ty("X", "Y")`. `@` joins two lists."""


@factory
class Diagram(Drawable, markov.Diagram):  # type: ignore[misc]
    """A Markov kernel as a string diagram. `>>` composes in sequence and `@` in parallel.

    >>> from markovcat import copy, discard
    >>> X, Y = Ty("X"), Ty("Y")
    >>> f = Kernel("f", X, Y)
    >>> f >> discard(Y) == discard(X)
    True
    >>> f >> copy(Y) == copy(X) >> f @ f
    False
    """

    term: terms.DiagramTerm

    def __init__(self, inside: tuple[Any, ...], dom: Ty, cod: Ty, _scan: bool = True) -> None:
        if _scan:
            markov.Diagram(inside, dom, cod)  # DisCoPy checks that the layers compose
        self.term = terms.layers(type_names(dom), type_names(cod), steps_of(inside))
        if all(isinstance(box, Diagram) for layer in inside for box in layer.boxes):
            self.inside = inside

    @staticmethod
    def from_term(term: terms.DiagramTerm) -> Diagram:
        """The diagram of a term or a wiring."""
        diagram = object.__new__(Diagram)
        diagram.term = term
        return diagram

    @cached_property
    def wiring(self) -> Wiring:
        """The normal form."""
        return terms.normal_form(self.term)

    @cached_property
    def dom(self) -> Ty:
        """The types of the inputs."""
        return Ty(*self.term.dom)

    @cached_property
    def cod(self) -> Ty:
        """The types of the outputs."""
        return Ty(*self.term.cod)

    @cached_property
    def inside(self) -> tuple[Any, ...]:
        """DisCoPy's layers."""
        return layers_of(self.term, _generator)

    @property
    def inputs(self) -> Types:
        """The labels of the inputs."""
        return self.wiring.input_labels

    @property
    def outputs(self) -> Types:
        """The labels of the outputs."""
        return self.wiring.output_labels

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        """The distinct boxes that reach an output, in the order in which they first run."""
        return tuple(map(Kernel.from_box, dict.fromkeys(node.box for node in self.wiring.nodes)))

    @property
    def formula(self) -> str:
        """The diagram as a sum of products, in text."""
        return formulas.formula(self.wiring)

    @property
    def latex(self) -> str:
        """The diagram as a sum of products, in LaTeX."""
        return formulas.formula(self.wiring, formulas.LATEX)

    @classmethod
    def id(cls, dom: Ty | None = None) -> Diagram:
        """The identity on `dom`."""
        return Diagram.from_term(terms.PlainWires(() if dom is None else type_names(dom)))

    def then(self, *others: Diagram) -> Diagram:
        """Compose in sequence, as `>>` does."""
        return Diagram.from_term(reduce(terms.then, map(_term, others), self.term))

    def tensor(self, *others: Diagram) -> Diagram:
        """Compose in parallel, as `@` does."""
        return Diagram.from_term(reduce(terms.tensor, map(_term, others), self.term))

    def __rshift__(self, other: Diagram) -> Diagram:
        return self.then(other)

    def __lshift__(self, other: Diagram) -> Diagram:
        return Diagram.from_term(terms.then(_term(other), self.term))

    def __matmul__(self, other: Diagram | Ty) -> Diagram:
        return self.tensor(other)

    def __rmatmul__(self, other: Diagram | Ty) -> Diagram:
        return Diagram.from_term(terms.tensor(_term(other), self.term))

    __rrshift__, __rlshift__ = __lshift__, __rshift__

    def named(self, inputs: Names | None = None, outputs: Names | None = None) -> Diagram:
        """The same diagram with new labels on its inputs, its outputs or both."""
        term = self.term
        if isinstance(term, Box | Wiring):
            return Diagram.from_term(calculus.named(term.wiring, inputs, outputs))
        if inputs is not None:
            labels = calculus.port_labels(inputs, term.dom, "input")
            term = terms.then(terms.PlainWires(term.dom, labels), term)
        if outputs is not None:
            labels = calculus.port_labels(outputs, term.cod, "output")
            term = terms.then(term, terms.PlainWires(term.cod, labels))
        return Diagram.from_term(term)

    def marginal(self, keep: Ports) -> Diagram:
        """Discard every output outside `keep`, and put the rest in that order (Definition 1.1)."""
        return Diagram.from_term(calculus.marginal(self.wiring, keep))

    def conditional(self, of: Ports, given: Ports = (), name: str | None = None) -> Kernel:
        """A version of the conditional: an opaque box that reads `given`, then the inputs.

        `name` is only what formulas and pictures show. It is the same box under any name.
        """
        return Kernel.from_box(calculus.conditional(self.wiring, of, given, name=name))

    def __call__(self, *wires: NestedWires) -> Wire | tuple[Wire, ...]:
        """Apply the diagram to wires inside a `program`. It gives a wire for each output."""
        return apply(self.wiring, wires)

    def draw(
        self,
        path: PathLike | None = None,
        as_written: bool = False,
        **options: Unpack[DrawingKeywords],
    ) -> Figure:
        """Draw to a .svg, .tex, .png, .pdf or .html file, or only return the figure.

        `as_written` keeps the copies, discards and swaps that the normal form hides.
        """
        term = self.term if as_written else self.wiring
        return drawing.diagram_figure(term, **options).saved_to(path)

    def to_discopy(self) -> markov.Diagram:
        """A plain DisCoPy diagram. A box that is more than a name keeps the rest in its `data`."""
        return markov.Diagram(layers_of(self.term, plain_box), self.dom, self.cod, _scan=False)

    def simplify(self) -> Diagram:
        """The diagram without the boxes, copies and swaps that do not matter."""
        return Diagram.from_term(self.wiring)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, markov.Diagram):
            return NotImplemented
        try:
            return self.wiring == from_discopy(other).wiring
        except MarkovError:  # a merge or a trace equals no Markov diagram
            return False

    def __hash__(self) -> int:
        return hash(self.wiring)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[object, ...]:
        return Diagram.from_term, (self.term,)

    def __str__(self) -> str:
        return self.formula

    def __repr__(self) -> str:
        return f"<Diagram {type_text(self.term.dom)} -> {type_text(self.term.cod)}: {self}>"

    def __mul__(self, other: object) -> NoReturn:
        raise MarkovError("Diagrams have no *. Use >> in sequence, @ in parallel, or mc.product.")

    dagger = refusal("dagger")
    trace = trace_factory = refusal("trace")
    merge = merge_factory = refusal("merge")
    __add__ = __radd__ = zero = refusal("sum")


class Kernel(Diagram, markov.Box):  # type: ignore[misc]
    """A named Markov kernel from `dom` to `cod`. A deterministic one commutes with copy."""

    data, is_dagger = None, False

    def __init__(self, name: str, dom: Ty, cod: Ty, deterministic: bool = False) -> None:
        if not isinstance(name, str):
            raise MarkovError(f"A kernel's name is text, but got {name!r}.")
        self.term = Box(name, type_names(dom), type_names(cod), deterministic=bool(deterministic))

    @staticmethod
    def from_box(box: Box) -> Kernel:
        """The kernel for a box of a wiring."""
        kernel = object.__new__(Kernel)
        kernel.term = box
        return kernel

    @property
    def box(self) -> Box:
        """The generator, as wirings hold it."""
        return cast(Box, self.term)

    @property
    def name(self) -> str:
        """The name that formulas and pictures show."""
        return formulas.box_name(self.box)

    @property
    def deterministic(self) -> bool:
        """Whether copying its output is the same as running it twice."""
        return self.box.deterministic

    @property
    def observed(self) -> bool:
        """Whether the observed laws alone determine this kernel."""
        return self.box.observed

    def __reduce__(self) -> tuple[object, ...]:
        return Kernel.from_box, (self.box,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Kernel {self.name}: {type_text(self.box.dom)} -> {type_text(self.box.cod)}>"


class Swap(Diagram, markov.Swap):  # type: ignore[misc]
    """Two wires crossed."""

    def __init__(self, left: Ty, right: Ty) -> None:
        markov.Swap.__init__(self, left, right)
        self.term = terms.Swap(*type_names(left @ right))

    __str__ = markov.Swap.__str__


class Copy(Diagram, markov.Copy):  # type: ignore[misc]
    """One wire made into `n`."""

    def __init__(self, x: Ty, n: int = 2) -> None:
        markov.Copy.__init__(self, x, n)
        self.term = terms.Copy(type_names(x)[0], n)

    __str__ = markov.Copy.__str__


class Discard(Copy, markov.Discard):  # type: ignore[misc]
    """One wire ended."""

    def __init__(self, x: Ty, n: int = 0) -> None:
        super().__init__(x, 0)


Diagram.braid_factory, Diagram.copy_factory, Diagram.discard_factory = Swap, Copy, Discard


def _term(diagram: object) -> terms.DiagramTerm:
    if isinstance(diagram, Diagram):
        return diagram.term
    if isinstance(diagram, monoidal.Ty):
        return terms.PlainWires(type_names(diagram))
    return from_discopy(diagram).term


def _generator(leaf: Box | terms.Copy | terms.Swap) -> Diagram:
    if isinstance(leaf, Box):
        return Kernel.from_box(leaf)
    if isinstance(leaf, terms.Copy):
        return Copy(Ty(leaf.space), leaf.legs)
    return Swap(Ty(leaf.left), Ty(leaf.right))


def from_discopy(diagram: Any) -> Diagram:
    """Our diagram for a plain DisCoPy one made of boxes, copies, discards and swaps."""
    if isinstance(diagram, Diagram):
        return diagram
    if not isinstance(diagram, monoidal.Diagram):
        raise MarkovError(f"Expected a diagram but got {diagram!r}. Build one from mc.Kernel.")
    return Diagram(diagram.inside, diagram.dom, diagram.cod, _scan=False)
