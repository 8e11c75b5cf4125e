"""The folder that a command writes in. It knows which files are ours, and replaces no others."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import subpixel_ref
from subpixel_ref.errors import InputError
from subpixel_ref.files.own_outputs import RECORD_FOLDER
from subpixel_ref.files.writing import as_bytes, change_together
from subpixel_ref.workflows import first_release
from subpixel_ref.workflows.locks import file_lock, signals_held
from subpixel_ref.workflows.record import Key, Record, Result
from subpixel_ref.workflows.sources import Source, digest_of, file_digest, same_inputs

Contents = Mapping[str, bytes | str]  # by the file's name within the folder


@dataclass(frozen=True)
class Task:
    """A result that is wanted: its files' names, and everything that it depends on."""

    key: Key
    names: Sequence[str] = ()
    sources: Sequence[Source] = ()
    options: dict[str, Any] = field(default_factory=dict)  # as from `stored_options`
    # Whether a result is of these inputs, if version 0.1.0 noted no more than their names.
    may_claim: Callable[[], bool] = lambda: True

    def gives(self, result: Result) -> bool:
        """Whether doing this task would give that result again."""
        return (
            result.version == subpixel_ref.__version__
            and result.options == self.options
            and [s.digest for s in result.sources] == [s.digest for s in self.sources]
        )


class OutputFolder:
    """Use it in a `with` block. Nothing is made on disk until something is saved."""

    def __init__(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        self.path, self.overwrite = Path(path), overwrite
        nearest = next(p for p in (self.path, *self.path.absolute().parents) if p.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest}: this is a file, but the output must be a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest}: there is no permission to write in this folder")
        if ".." in self.path.parts and not self.path.exists():  # `new/..` may hold files already
            self.path = Path(os.path.realpath(self.path))
        self._private = self.path / RECORD_FOLDER
        self._inputs: set[object] = set()
        self._record: Record | None = None
        self._is_locked = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._record:
            self._record.close()

    def protect(self, inputs: Iterable[str | os.PathLike[str]]) -> None:
        """Never replace or remove these files, even with `overwrite`."""
        self._inputs |= {_identity(Path(path)) for path in inputs} - {None}

    @contextmanager
    def record(self, *, writing: bool = False) -> Iterator[Record]:
        """Yield the record. No other command changes it or the files meanwhile. Blocks may nest."""
        if self._is_locked:
            yield self._opened(self._private / "record.sqlite")
        elif writing or self._private.exists():
            self._private.mkdir(parents=True, exist_ok=True)
            with file_lock(self._private / "lock"):
                self._is_locked = True
                try:
                    yield self._opened(self._private / "record.sqlite")
                finally:
                    self._is_locked = False
        else:
            yield self._opened(None)

    def owner(self, name: str) -> Key | None:
        """Return the result that a file belongs to, if the file is still as we wrote it."""
        with self.record() as record:
            owners = record.owners(name)
            if not owners:
                return first_release.owner_by_content(self.path / name)
            return owners.get(file_digest(self.path / name))

    def owner_of_input(self, path: Path) -> Key | None:
        """Return the `owner` of a file that may lie anywhere."""
        real, folder = Path(os.path.realpath(path)), os.path.realpath(self.path)
        is_inside = real.is_relative_to(folder)
        return self.owner(real.relative_to(folder).as_posix()) if is_inside else None

    def check(self, task: Task) -> None:
        """Raise an `InputError` that names the first file which the task must not replace."""
        with self.record() as record:
            # A stem belongs to one input, but fixed names serve whichever comes first.
            earlier = None if task.key.stem else record.result(task.key)
            is_other = earlier and not same_inputs(task.sources, earlier.sources)
            is_old = earlier and not any(source.digest for source in earlier.sources)
            for name in task.names:
                path = self.path / name
                if not (path.is_file() or path.is_symlink()):
                    continue
                if _identity(path) in self._inputs:
                    raise InputError(
                        f"{path}: an output would replace this input: choose another folder"
                    )
                if self.overwrite:
                    continue
                if (owner := self.owner(name)) is None:
                    cause = "this file is not one that subpixel-ref wrote, or has changed since"
                elif owner.command != task.key.command:
                    command = "measure" if owner.command == "tables" else owner.command
                    cause = f"this is an output of {command}"
                elif is_other or owner.stem != task.key.stem:
                    cause = f"this is the result of {owner.command} for another input"
                elif is_old and not task.may_claim():
                    cause = "this result of version 0.1.0 does not show that it is of this input"
                else:
                    continue
                if record.path is None and self._private.exists():  # another command has begun
                    return self.check(task)
                raise InputError(f"{path}: {cause}: choose another folder, or give --overwrite")
        return None

    def check_room(self, task: Task) -> None:
        """Raise an `InputError` if a folder stands where a file must go, or the reverse."""
        for name in task.names:
            path = self.path / name
            if path.exists() and not path.is_file():
                raise InputError(f"{path}: an output must go here, but this is not a file")
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                raise InputError(f"{path.parent}: outputs must go here, but this is not a folder")

    def is_done(self, task: Task) -> bool:
        """Whether the folder holds the task's result, with every file as we wrote it."""
        with self.record() as record:
            earlier = record.result(task.key)
            return bool(
                earlier
                and task.gives(earlier)
                and all(self.owner(name) == task.key for name in task.names)
            )

    def save(
        self,
        task: Task,
        contents: Contents,
        *,
        details: Any = None,
        rows: dict[str, list[str]] | None = None,
    ) -> list[str]:
        """Write a result's files. Remove and return those of an earlier one that would disagree."""
        encoded = {name: as_bytes(content) for name, content in contents.items()}
        digests = {name: digest_of(content) for name, content in encoded.items()}
        version = subpixel_ref.__version__
        result = Result(task.key, version, [*task.sources], task.options, rows or {})
        with self.record(writing=True) as record, signals_held():
            self.check(task)  # again, since the work took time
            self.check_room(task)
            earlier, present = record.result(task.key), self._files_of(task.key, record)
            if earlier and task.gives(earlier):
                digests = present | digests
            if (result, digests) == (earlier, present) and record.details(task.key) == details:
                return []
            removed = sorted(present.keys() - digests.keys())
            fresh = {name: encoded[name] for name in encoded if present.get(name) != digests[name]}
            with self._changing(task.key, digests, record):
                self._change(fresh, removed)
            with record.transaction():
                record.set_files(task.key, digests)
                record.put_result(result, details)
        return removed

    def discard(self, key: Key) -> None:
        """Remove a result, with those of its files that are still ours."""
        with self.record(writing=True) as record, signals_held():
            with self._changing(key, {}, record):
                self._change({}, self._files_of(key, record))
            with record.transaction():
                record.set_files(key, {})

    def report_if_done(self, task: Task) -> str:
        """Start a command that has one result: refuse it, or report it done, or return ""."""
        with self.record() as record:
            self.check(task)
            self.check_room(task)
            if not self.is_done(task):
                return ""
            summary = record.details(task.key)
            self.save(task, {}, details=summary)  # the inputs may have moved
        return f"{summary}\nkept {self._listed(task)}: nothing has changed"

    def save_and_report(self, task: Task, contents: Iterable[bytes | str], summary: str) -> str:
        """End a command that has one result. `contents` are in the order of the task's names."""
        self.save(task, dict(zip(task.names, contents, strict=True)), details=summary)
        return f"{summary}\nwrote {self._listed(task)}"

    def _listed(self, task: Task) -> str:
        return ", ".join(str(self.path / name) for name in task.names)

    @contextmanager
    def _changing(self, key: Key, digests: Mapping[str, str], record: Record) -> Iterator[None]:
        """If the process is killed in this block, the result is absent but its files are ours."""
        earlier = record.result(key)
        details = earlier and record.details(key)
        with record.transaction():
            record.remove_result(key)
            record.add_files(key, digests)
        try:
            yield
        except OSError:  # the earlier files are back in place
            if earlier:
                record.put_result(earlier, details)
            raise

    def _change(self, contents: Mapping[str, bytes], removed: Iterable[str]) -> None:
        scratch = self._private / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed command left
        scratch.mkdir(exist_ok=True)
        stale = [self.path / name for name in removed]
        try:
            change_together({self.path / name: contents[name] for name in contents}, stale, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        for stack_folder in {path.parent for path in stale} - {self.path}:
            with suppress(OSError):  # it holds other files
                stack_folder.rmdir()

    def _files_of(self, key: Key, record: Record) -> dict[str, str]:
        return {
            name: digest
            for name, digest in record.files(key)
            if file_digest(self.path / name) == digest
            and _identity(self.path / name) not in self._inputs
        }

    def _opened(self, path: Path | None) -> Record:
        if self._record is None or self._record.path != path:
            if self._record:
                self._record.close()
            if path and not path.exists():
                path.touch()  # SQLite would not let the user's group write it
            self._record = Record(path)
            if self._record.is_blank:
                with self._record.transaction():
                    self._record.create_tables()
                    first_release.adopt(self.path, self._record)
        return self._record


def _identity(path: Path) -> object:
    """The same for all names of one file, through links and on disks that ignore case."""
    real = os.path.realpath(path)
    if not os.path.exists(real):
        return None
    status = os.stat(real)
    # Some drives on Windows give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(real)
