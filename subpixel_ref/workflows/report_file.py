"""A report of `conform`: one file, named by the user, which every run writes afresh."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Key


class ReportFile:
    """Making one raises an `InputError` if the path holds a file that must not be replaced."""

    def __init__(self, path: Path, inputs: Sequence[str], *, overwrite: bool) -> None:
        self._path, self._inputs, self._overwrite = path, inputs, overwrite
        self._task = Task(Key("conform", part=path.name), [path.name])
        with self._folder() as folder:
            folder.check(self._task)
            folder.check_room(self._task)

    def withdraw(self) -> None:
        """Remove an earlier run's report."""
        with self._folder() as folder:
            if folder.owner(self._path.name) == self._task.key:
                self._path.unlink()

    def write(self, text: str) -> None:
        with self._folder() as folder:
            folder.save(self._task, {self._path.name: text})

    @contextmanager
    def _folder(self) -> Iterator[OutputFolder]:
        with OutputFolder(self._path.parent, overwrite=self._overwrite) as folder:
            folder.protect(self._inputs)
            yield folder
