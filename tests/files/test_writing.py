import csv
import errno
import io
import os
from pathlib import Path

import pytest

from subpixel_ref import InputError
from subpixel_ref.files.writing import OutputFolder, csv_text, write_whole


def test_a_written_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    assert write_whole(tmp_path / "a", "µ").read_bytes() == "µ".encode()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_what_was_there(tmp_path, monkeypatch, error):
    class Failing(io.FileIO):
        def write(self, content):
            super().write(content[:2])
            raise error

    write_whole(tmp_path / "a", "before")
    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(Path, "open", lambda path, mode: Failing(path, mode))
        write_whole(tmp_path / "a", "after")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_no_output_replaces_an_input_under_any_name(tmp_path):
    (tmp_path / "a.png").write_text("data")
    os.link(tmp_path / "a.png", tmp_path / "b.png")
    with pytest.raises(InputError, match="would replace this input"):
        OutputFolder(tmp_path, [tmp_path / "b.png"], names=["a.png"])
    with pytest.raises(InputError, match="would replace this input"):
        OutputFolder(tmp_path / "new" / "..", [tmp_path / "a.png"]).write("a.png", "other")
    with pytest.raises(InputError, match="must be a folder"):
        OutputFolder(tmp_path / "a.png" / "results")
    assert (tmp_path / "a.png").read_text() == "data"


def test_text_in_a_table_stays_text():
    names = ["=cmd()", "+1", "-a", "@b", "\t=c", 'x,"y"\n', "é"]
    text = csv_text({"file": names, "value": [-1.5] * 7})
    assert text.startswith("\ufefffile,value\r\n")
    cells = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert [name for name, _ in cells] == ["'" + name for name in names[:5]] + names[5:]
    assert {value for _, value in cells} == {"-1.5"}
