"""From a path to the reader of its format."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from markovcat.data.files import delimited, parquet
from markovcat.data.files.text import TextFile
from markovcat.data.options import Options
from markovcat.data.source import Source
from markovcat.errors import FormatError, MarkovError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LABELLED = (".dta", ".sav", ".zsav")
_REFUSED = {
    "an R data file": (".rds", ".rdata", ".rda"),
    "a SAS file": (".sas7bdat", ".xpt"),
    "a portable SPSS file": (".por",),
    "a MATLAB file": (".mat",),
    "a Weka file": (".arff",),
    "a JSON file": (".json", ".jsonl", ".ndjson"),
    "an XML or HTML file": (".xml", ".html", ".htm"),
    "an Arrow file": (".feather", ".arrow", ".ipc"),
    "an ORC or Avro file": (".orc", ".avro"),
    "an HDF5 or NetCDF file": (".h5", ".hdf5", ".nc"),
    "a NumPy file": (".npy", ".npz"),
    "a pickle": (".pkl", ".pickle"),
    "a database": (".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb", ".dbf"),
    "a Numbers document": (".numbers",),
    "an archive": (".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz", ".zst"),
}


def open_file(path: Path, wanted: Collection[str], options: Options) -> Source:
    """The table in a file or a folder. `book.xlsx#name` is one sheet of a workbook."""
    sheet = None
    match = re.fullmatch(rf"(.*?(?:{'|'.join(map(re.escape, _WORKBOOKS))}))#(.+)", str(path), re.I)
    if match and not os.path.exists(path):
        path, sheet = Path(match[1]), match[2]
    suffix = path.suffix.lower()
    if not (os.path.isfile(path) or os.path.isdir(path)):
        fault = "it is a pipe or a device" if os.path.exists(path) else "there is no such file"
        raise MarkovError(f"Cannot read {path}: {fault}. Give a local file's path.")
    if path.is_dir() or suffix in parquet.SUFFIXES:
        return parquet.read_parquet(path)
    if suffix in _WORKBOOKS:
        from markovcat.data.files.workbook import read_workbook

        return read_workbook(path, sheet, wanted, options)
    if suffix in _LABELLED:
        from markovcat.data.files.labelled import LabelledFile

        return LabelledFile(path, wanted)
    inner = Path(path.name.lower().removesuffix(".gz")).suffix
    for kind, suffixes in _REFUSED.items():
        if inner in suffixes:
            raise FormatError(
                f"Cannot read {path}: it is {kind}. Give a CSV, Parquet, Excel, Stata or SPSS "
                f"file, or load it into a data frame."
            )
    return delimited.read_delimited(TextFile(path, options.encoding, str(path)), wanted, options)
