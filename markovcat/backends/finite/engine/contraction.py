"""Sums of products of arrays, in a planned order.

As in `einsum`, a wire is one character and the scope of an array is a string. Any character will
do, because each step is spelt with letters of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, count
from math import prod
from string import ascii_letters
from typing import Any, TypeAlias

import numpy as np

from markovcat import memory
from markovcat.backends.finite.engine.elimination_order import Order, Sizes, elimination_order
from markovcat.backends.finite.spaces import Array
from markovcat.progress import working

LONG = 1 << 17  # from a table of this many cells on, a run may be worth a bar
SMALL = 1 << 11  # up to this many cells, one `einsum` beats products in pairs
MAX_OPERANDS = 12
MAX_SWEPT = 64
SWEEP_BUDGET = 500  # a search for an order costs as much as this many terms for each array
ROW = chr(0x10FFFF)  # the wire along which many values are tried at once

Multiply: TypeAlias = Callable[..., Array]
EinsumStep: TypeAlias = tuple[Sequence[int], str, int]  # operands, formula, number of terms


def symbols() -> Iterator[str]:
    """A character for each wire. The first are letters, which `einsum` can read as they are."""
    return chain(ascii_letters, map(chr, count(52 + 128)))


def symbol(wire: int) -> str:
    """The character at this position among the `symbols`."""
    return ascii_letters[wire] if wire < 52 else chr(wire + 128)


def check_size(cells: int, what: str, cell_bytes: int = 8) -> None:
    """Refuse a table before it is allocated. `cell_bytes` counts its working copies too."""
    if cells * cell_bytes >= memory.NEGLIGIBLE:
        count = f" of {cells:,} cells" if cells < 10**24 else ""
        remedy = "Ask for fewer variables at once, or give values to more of them."
        memory.require(cells * cell_bytes, what + count, remedy)


def formula(scopes: Sequence[str], result: str) -> str:
    """The `einsum` formula that multiplies arrays with these scopes and sums them to `result`."""
    text = f"{','.join(scopes)}->{result}"
    if text.isascii():
        return text
    # A step with more wires than there are letters is refused for its size before it runs.
    return text.translate(dict(zip(sorted(set(map(ord, "".join(scopes)))), ascii_letters)))


class Plan:
    """Steps that multiply arrays with the given scopes and sum out every wire outside `keep`.

    Each step fills the next slot, after those of the arrays. The last has the scope `keep`. A
    `frugal` plan is for entries so slow to multiply that terms count, and steps do not.

    >>> plan = Plan(["a", "ab", "bc"], "c", {"a": 100, "b": 100, "c": 100})
    >>> plan.steps
    [([0, 1], 'a,ab->b', 10000), ([2, 3], 'bc,b->c', 10000)]
    """

    def __init__(
        self, scopes: Sequence[str], keep: str, sizes: Sizes, frugal: bool = False
    ) -> None:
        self.scopes = list(scopes)
        self.steps: list[EinsumStep] = []
        self.sizes, self._small = sizes, 0 if frugal else SMALL
        self.largest = 1
        if self.scopes == [keep]:
            return
        if frugal or len(scopes) > MAX_SWEPT or not self._sweep(keep):
            self.scopes, self.steps = list(scopes), []
            self._eliminate(elimination_order(scopes, keep, sizes, frugal), keep)

    def _sweep(self, keep: str) -> bool:
        """Take the arrays as they come, several in a step, unless the table in hand gets large.

        For a few small arrays, finding a better order would take longer than following this one.
        """
        scopes, steps, sizes, end = self.scopes, self.steps, self.sizes, len(self.scopes)
        slots: list[int] = []
        wires, terms, budget = "", 1, SWEEP_BUDGET * (end + 2)
        for slot in range(end):
            held, work = wires, terms
            for wire in scopes[slot]:
                if wire not in wires:
                    wires += wire
                    terms *= sizes[wire]
            if len(slots) > 1 and (terms * len(slots) > SMALL or len(slots) == MAX_OPERANDS):
                later = keep + "".join(scopes[slot:end])
                result = "".join([wire for wire in held if wire in later])
                steps.append((slots, formula([scopes[i] for i in slots], result), work))
                wires, budget = result + wires[len(held) :], budget - work
                slots, terms = [len(scopes)], prod(map(sizes.__getitem__, wires))
                scopes.append(result)
            slots.append(slot)
            if terms > budget:
                return False
        steps.append((slots, formula([scopes[i] for i in slots], keep), terms))
        scopes.append(keep)
        return True

    def _eliminate(self, order: Order, keep: str) -> None:
        """Bucket elimination. A small bucket is passed on whole, to be part of a later step."""
        scopes, sizes, end = self.scopes, self.sizes, len(order)
        if order and order[-1][2] > LONG:  # the order may have been given up at this wire
            check_size(order[-1][2] // sizes[order[-1][0]], "An intermediate table")
        rank = dict.fromkeys("".join(scopes), end)
        rank.update({step[0]: place for place, step in enumerate(order)})
        first = rank.__getitem__
        buckets: list[list[int]] = [[] for _ in range(end + 1)]
        for slot, scope in enumerate(scopes):
            buckets[min(map(first, scope)) if scope else end].append(slot)
        weights = [step[2] for step in order] + [prod(map(sizes.__getitem__, keep))]
        for place, (wire, around, weight) in enumerate(order):
            slots, terms = buckets[place], weights[place]
            parent = min(map(first, around)) if around else end
            cells = weight // sizes[wire]
            merged = weights[parent] * (terms // cells)
            if merged * (len(slots) + len(buckets[parent])) <= self._small // 2:
                weights[parent] = merged
                buckets[parent] += slots
            else:
                self._combine(slots, "".join(sorted(around)), terms, cells)
                buckets[parent].append(len(scopes) - 1)
        if len(buckets[end]) > 1 or scopes[buckets[end][0]] != keep:
            self._combine(buckets[end], keep, weights[end], prod(map(sizes.__getitem__, keep)))

    def _combine(self, slots: list[int], result: str, terms: int, cells: int) -> None:
        """One step, or for large arrays several that each take the smallest two."""
        scopes, size = self.scopes, self.sizes.__getitem__
        most = MAX_OPERANDS if terms <= self._small else 2
        if len(slots) > most:
            slots = sorted(slots, key=lambda slot: prod(map(size, scopes[slot])), reverse=True)
            while len(slots) > most:
                group = slots[-most:]
                union = "".join(sorted(set("".join([scopes[slot] for slot in group]))))
                self._combine(group, union, *[prod(map(size, union))] * 2)
                slots[-most:] = [len(scopes) - 1]
        if cells > self.largest:
            self.largest = cells
            check_size(cells, "An intermediate table")
        self.steps.append((slots, formula([scopes[i] for i in slots], result), terms))
        scopes.append(result)

    @property
    def cost(self) -> int:
        """The number of terms in all the steps."""
        return sum(step[2] for step in self.steps)

    @cached_property
    def peak(self) -> int:
        """The most cells that a run has allocated at once.

        A step may copy its operands to transpose them, and its result to cap it.
        """
        cells = [prod(map(self.sizes.__getitem__, scope)) for scope in self.scopes]
        given, live, peak = len(cells) - len(self.steps), 0, 0
        for made, (operands, _, _) in enumerate(self.steps, given):
            peak = max(peak, live + sum(cells[slot] for slot in operands) + 2 * cells[made])
            live += cells[made] - sum(cells[slot] for slot in operands if slot >= given)
        return peak

    def check(self, cell_bytes: int = 8) -> None:
        """Refuse a plan that does not fit in memory."""
        if self.largest * cell_bytes >= memory.NEGLIGIBLE:
            check_size(self.peak, "Intermediate tables", cell_bytes)

    def run(self, arrays: Iterable[Array], step: Multiply | None = None) -> Array:
        """The sum of products of `arrays`. `step` replaces `multiply`, for another arithmetic."""
        step = step or multiply
        if self.largest < LONG:
            return self._run(arrays, step)
        self.check()
        with working("Summing tables", self.cost) as report:
            done = accumulate(terms for _, _, terms in self.steps)

            def reported(text: str, terms: int, *operands: Array) -> Array:
                result = step(text, terms, *operands)
                report(next(done))
                return result

            return self._run(arrays, reported)

    def _run(self, arrays: Iterable[Array], step: Multiply) -> Array:
        slots: list[Any] = list(arrays)
        for operands, text, terms in self.steps:
            slots.append(step(text, terms, *map(slots.__getitem__, operands)))
            for slot in operands:
                slots[slot] = None
        return np.asarray(slots[-1])

    def surroundings(
        self, arrays: Sequence[Array], wanted: Container[int], step: Multiply, one: float = 1.0
    ) -> tuple[Array, dict[int, tuple[str, Array]]]:
        """The total, and for each wanted array the product of the others, summed to its wires.

        This is reverse-mode differentiation of a plan that keeps no wire, so all the answers
        together cost about three runs. Each comes with its scope.
        """
        scopes = self.scopes
        held = sum(prod(map(self.sizes.__getitem__, scope)) for scope in scopes[len(arrays) :])
        # The way back makes a table for each one kept, but frees it soon.
        check_size(held + self.peak if held > SMALL else held, "Intermediate tables", 12)
        slots = list(arrays)
        needed = [slot in wanted for slot in range(len(slots))]
        for operands, text, terms in self.steps:
            slots.append(step(text, terms, *[slots[slot] for slot in operands]))
            needed.append(any(needed[slot] for slot in operands))
        total = np.asarray(slots[-1])
        around = {len(slots) - 1: ("", np.array(one))}
        for made, (operands, _, terms) in reversed(list(enumerate(self.steps, len(arrays)))):
            if not needed[made]:
                continue
            outer_scope, outer = around.pop(made)
            for slot in operands:
                if needed[slot]:
                    others = [other for other in operands if other != slot]
                    reads = [outer_scope, *[scopes[other] for other in others]]
                    wires = "".join(reads)
                    scope = "".join([wire for wire in dict.fromkeys(scopes[slot]) if wire in wires])
                    text = formula(reads, scope)
                    around[slot] = scope, step(text, terms, outer, *[slots[i] for i in others])
        return total, around


def multiply(text: str, terms: int, *arrays: Array) -> Array:
    """One step. A large product of two arrays goes to the matrix multiplication of BLAS."""
    if terms <= 8 * SMALL or len(arrays) != 2:
        return np.einsum(text, *arrays)  # type: ignore[no-any-return]
    reads, result = text.split("->")
    left, right = reads.split(",")
    first, second = arrays
    summed = "".join([w for w in dict.fromkeys(left) if w in right and w not in result])
    shared = "".join([wire for wire in result if wire in left and wire in right])
    rows = "".join([wire for wire in result if wire not in right])
    columns = "".join([wire for wire in result if wire not in left])
    size = dict(zip(left + right, first.shape + second.shape)).__getitem__
    batch, height, depth, width = (prod(map(size, g)) for g in (shared, rows, summed, columns))
    # BLAS needs its operands transposed, which pays if each of their entries is used often, or
    # if `einsum` has no long last axis to run along.
    work, moved = height * depth * width, height * depth + depth * width + height * width
    along_rows = left[-1:] == right[-1:] == result[-1:] != "" and size(left[-1]) >= 32
    if not summed or work < 32 or (along_rows and work < 4 * moved):
        return np.einsum(text, first, second)  # type: ignore[no-any-return]
    first = np.einsum(f"{left}->{shared}{rows}{summed}", first)
    second = np.einsum(f"{right}->{shared}{summed}{columns}", second)
    product = first.reshape(batch, height, depth) @ second.reshape(batch, depth, width)
    wires = shared + rows + columns
    return np.transpose(product.reshape(list(map(size, wires))), list(map(wires.index, result)))


def aligned(array: Array, scope: str, wires: str) -> Array:
    """`array` with an axis for each of `wires`, of length 1 for those outside its scope."""
    present = "".join([wire for wire in wires if wire in scope])
    if present != scope:
        array = np.einsum(formula([scope], present), array)
    return np.asarray(array)[(*[slice(None) if wire in scope else None for wire in wires], ...)]


def at_rows(array: Array, scope: str, rows: Mapping[str, Array]) -> tuple[str, Array]:
    """`array` with its scope, where the wires in `rows` give way to the one wire `ROW`."""
    fixed = [axis for axis, wire in enumerate(scope) if wire in rows]
    if not fixed:
        return scope, array
    free = [axis for axis, wire in enumerate(scope) if wire not in rows]
    flat: Any = 0
    for axis in fixed:
        flat = flat * array.shape[axis] + rows[scope[axis]]
    array = array.transpose(free + fixed).reshape(*[array.shape[axis] for axis in free], -1)
    return "".join([scope[axis] for axis in free]) + ROW, array.take(flat, axis=-1)


def spread(array: Array, scope: str, ports: Sequence[str], sizes: Sizes, zero: Any) -> Array:
    """`array` with an axis for each port: diagonal on copies, constant outside its scope.

    A port that is the empty string has one state.
    """
    spelt = "".join(ports)
    if spelt != scope:
        wires = "".join(dict.fromkeys(spelt))
        full = np.full([sizes[wire] for wire in spelt], zero, array.dtype)
        np.einsum(formula([spelt], wires), full)[...] = aligned(array, scope, wires)
        array = full
    return array.reshape([sizes[port] if port else 1 for port in ports])
