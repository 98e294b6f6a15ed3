import os
from types import SimpleNamespace

import pytest

from markovcat.errors import TooLargeError
from markovcat.files import read_bytes


@pytest.mark.parametrize("reported", [0, 10, 99, 100])
def test_a_file_that_holds_more_than_it_reports_is_read_whole(reported, tmp_path, monkeypatch):
    path, content = tmp_path / "model", bytes(range(100))
    path.write_bytes(content)
    monkeypatch.setattr(os, "fstat", lambda _: SimpleNamespace(st_size=reported))
    assert read_bytes(path, 100) == content
    with pytest.raises(TooLargeError):
        read_bytes(path, 99)
