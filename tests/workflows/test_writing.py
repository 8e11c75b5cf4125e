import csv
import errno
import io
import itertools
from pathlib import Path

import pytest

from subpixel_ref.files.writing import change_together, csv_text, write_whole
from tests.workflows.folders import contents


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


@pytest.mark.parametrize("failing", range(4))
def test_files_that_cannot_all_change_stay_as_they_were(monkeypatch, failing):
    def replace(path, target):
        if next(moves) == failing:
            raise PermissionError(errno.EACCES, "it is open in another program")
        return real_replace(path, target)

    real_replace, moves = Path.replace, itertools.count()
    Path(".scratch").mkdir()
    for name in "ac":
        Path(name).write_text("before")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError):
        change_together({Path("a"): b"new", Path("b"): b"new"}, [Path("c")], Path(".scratch"))
    assert contents(".") == {"a": b"before", "c": b"before"}


def test_text_in_a_table_stays_text():
    names = ["=cmd()", "+1", "-a", "@b", "\t=c", 'x,"y"\n', "é"]
    text = csv_text({"file": names, "value": [-1.5] * 7})
    assert text.startswith("\ufefffile,value\r\n")
    cells = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert [name for name, _ in cells] == ["'" + name for name in names[:5]] + names[5:]
    assert {value for _, value in cells} == {"-1.5"}
