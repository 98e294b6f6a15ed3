"""Stata and SPSS files, whose numbers may have labels."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from markovcat.data.cells import Labelled, read_cell
from markovcat.data.source import Coded, DataColumn, Source, coded, column_name, type_error
from markovcat.errors import FormatError
from markovcat.optional import optional

pyreadstat = optional("pyreadstat", "files")
_FAULTS = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError


def _labelled(column: Coded, labels: Mapping[Any, str]) -> Coded | None:
    """A column by its labels, if each of its values has one that no other has."""
    cells = {value: read_cell(labels.get(value)) for value in column.values if read_cell(value)}
    if len({cell.key for cell in cells.values() if cell}) < len(cells):
        return None
    # Beside a label such as "0", a code such as 1 would name two states.
    numeric = any(cell and cell.number is not None for cell in cells.values())
    texts = {
        value: labels[value]
        if numeric or isinstance(value, str)
        else Labelled(labels[value], value)
        for value in cells
    }
    return Coded([texts.get(value) for value in column.values], column.codes)


class LabelledFile(Source):
    """A Stata or SPSS file. Every value that it declares missing is missing."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        stata = path.suffix.lower() == ".dta"
        read = pyreadstat.read_dta if stata else pyreadstat.read_sav
        self.columns: Any
        try:
            header = read(path, metadataonly=True, output_format="dict")[1].column_names
            names = [name for name in header if column_name(name) in wanted] or header[:1]
            self.columns, about = read(path, usecols=names, output_format="dict")
        except _FAULTS as error:
            raise FormatError(
                f"Cannot read {path} as a file of {'Stata' if stata else 'SPSS'}: {error}. Save "
                f"it again."
            ) from error
        super().__init__(header, str(path))
        self.labelled = {
            name: column
            for name, labels in about.variable_value_labels.items()
            if name in self.columns and (column := _labelled(coded(self.columns[name]), labels))
        }

    def categories(self, name: str) -> list[Any] | None:
        return [] if self.key(name) in self.labelled else None

    def fetch(self, names: Sequence[str], numbers: Sequence[str]) -> dict[str, DataColumn]:
        return {name: self._column(self.key(name)) for name in names}

    def _column(self, name: str) -> DataColumn:
        if name in self.labelled:
            return self.labelled[name]
        cells = self.columns[name]
        first = next((cell for cell in cells if cell is not None), 0)
        if not isinstance(first, str | int | float):
            raise type_error(name, type(first).__name__)
        return coded(cells) if isinstance(first, str) else np.array(cells, dtype=float)
