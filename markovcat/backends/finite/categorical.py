"""Drawing from the rows of stochastic tables."""

from __future__ import annotations  # numpy.random is slow to import, and a query needs none

from collections.abc import Iterable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from markovcat.backends.finite.engine.contraction import Plan
from markovcat.backends.finite.engine.elimination_order import Sizes
from markovcat.backends.finite.spaces import Array

MAX_HEIGHT, MAX_WIDTH = 128, 24  # of the joint table of variables that are drawn together
RECENT = 16  # how many blocks are asked whether they have room


class TableBlock(NamedTuple):
    """Tables, by their scopes, whose product is a kernel from the wires `reads` to `writes`."""

    reads: str
    writes: str
    tables: dict[str, Array]


def draw(matrix: Array, rows: Array | int, uniform: Array) -> Array:
    """For each draw, the column at which the cumulative sum of its row passes `uniform`.

    This is a binary search, taken by all the draws together one level at a time.

    >>> draw(np.array([[0.5, 0.0, 0.5]]), 0, np.array([0.0, 0.49, 0.5, 0.99])).tolist()
    [0, 0, 2, 2]
    """
    height, width = matrix.shape
    levels = max(width - 1, 1).bit_length()
    cumulative, sums = np.ones((height, 1 << levels)), matrix.cumsum(axis=1)
    cumulative[:, :width] = sums / sums[:, -1:]  # exactly 1 from the last possible column on
    columns, rows = np.zeros(len(uniform), np.min_scalar_type(width)), np.asarray(rows, np.intp)
    for level in reversed(range(levels)):
        thresholds = cumulative[:, (1 << level) - 1 :: 2 << level].ravel()
        above = thresholds.take(rows, mode="wrap") <= uniform
        columns += columns
        columns += above
        if level:
            rows = rows + rows + above
    return columns


def _draw_many(matrix: Array, rows: Array, random: np.random.Generator) -> Array:
    """A draw from each of `rows` of a stochastic matrix.

    A column gets a value of a random byte for each whole 256th of its probability, so a look-up
    decides nearly every draw. The other values draw again from the remainders, which loses nothing.
    """
    (height, width), n = matrix.shape, len(rows)
    if width > 128 or height * 32 + 2000 > n:
        return draw(matrix, rows, random.random(n))
    remainders, shares = np.modf(matrix * 256)
    counts = np.empty((height, width + 1), np.intp)
    counts[:, :-1], counts[:, -1] = shares, 256 - shares.sum(axis=1)
    outcomes = np.empty(counts.shape, np.uint8)
    outcomes[:] = np.arange(width + 1)
    cells = np.multiply(rows, 256, dtype=np.min_scalar_type(height * 256))
    cells += random.bit_generator.random_raw(n // 8 + 1).view(np.uint8)[:n]
    columns: Array = outcomes.repeat(counts.ravel()).take(cells)
    (again,) = (columns == width).nonzero()
    remainders[counts[:, -1] == 0] = 1  # no draw gets to these rows, which may have nothing left
    columns[again] = draw(remainders, cells[again] >> 8, random.random(len(again)))
    return columns


def _merged(blocks: Iterable[TableBlock], sizes: Sizes) -> list[TableBlock]:
    """Join each block to an earlier one that has room, since a pass over the draws is the cost."""
    merged: list[TableBlock] = []
    home: dict[str, int] = {}
    size = sizes.__getitem__
    for block in blocks:
        earliest = max([home.get(wire, 0) for wire in block.reads], default=0)
        for place in range(max(earliest, len(merged) - RECENT), len(merged)):
            host = merged[place]
            writes = host.writes + block.writes
            if prod(map(size, writes)) <= MAX_WIDTH:
                reads = "".join(
                    [w for w in dict.fromkeys(host.reads + block.reads) if w not in writes]
                )
                if prod(map(size, reads)) <= MAX_HEIGHT:
                    merged[place] = TableBlock(reads, writes, host.tables | block.tables)
                    break
        else:
            place = len(merged)
            merged.append(block)
        home.update(dict.fromkeys(block.writes, place))
    return merged


def fill(
    codes: Mapping[str, Array],
    blocks: Iterable[TableBlock],
    sizes: Sizes,
    random: np.random.Generator,
) -> None:
    """Draw the `codes` of each wire that a block writes. Causes come first among the blocks."""
    if not isinstance(random.bit_generator, np.random.PCG64):  # its raw words may have 32 bits
        random = np.random.default_rng(random.integers(2**63, size=2))
    for reads, writes, tables in _merged(blocks, sizes):
        height = prod([sizes[wire] for wire in reads])
        joint = Plan([*tables], reads + writes, sizes).run(tables.values())
        rows = np.zeros(len(codes[writes[0]]), np.min_scalar_type(height))  # narrow is quick
        for wire in reads:
            rows *= sizes[wire]
            rows += codes[wire]
        columns = _draw_many(joint.reshape(height, -1), rows, random)
        for wire in writes[:0:-1]:
            before = columns // sizes[wire]  # far quicker than `divmod`
            codes[wire][:], columns = columns - before * sizes[wire], before
        codes[writes[0]][:] = columns
