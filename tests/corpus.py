"""Where the outside files are. Tests that read them skip where they are absent."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT.parent / "shared" / "corpus"

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the corpus of outside files is not beside this checkout"
)


def corpus_json(name, default):
    """A JSON file of the corpus, or `default` so that tests can still be collected without it."""
    path = CORPUS / name
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else default
