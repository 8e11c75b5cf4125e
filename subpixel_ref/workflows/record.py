"""The record of an output folder: an SQLite database, whose format `docs/batches.md` gives."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from subpixel_ref.errors import InputError
from subpixel_ref.workflows.sources import Source

FORMAT_VERSION = 1
PATIENCE = 600  # seconds to wait for another command's use of the database

_SCHEMA = (
    "TABLE inputs (id INTEGER PRIMARY KEY, command, name, path, relative, digest, folded_stem, "
    "source, stem, position, errors)",
    "TABLE results (command, stem, part, version, sources, options, rows, details, "
    "PRIMARY KEY (command, stem, part))",
    "TABLE files (name, digest, command, stem, part, PRIMARY KEY (name, digest))",
    "INDEX inputs_by_name ON inputs (name, digest)",
    "INDEX inputs_by_path ON inputs (path)",
    "INDEX inputs_by_relative ON inputs (relative)",
    "INDEX inputs_by_stem ON inputs (folded_stem)",
    "INDEX files_by_result ON files (command, stem, part)",
)
_BY_KEY = "command = ? AND stem = ? AND part = ?"


class Key(NamedTuple):
    """The name of a result, which is a set of files that change together."""

    command: str
    stem: str = ""  # how the files' names start; empty if the command's names are fixed
    part: str = ""  # the plane of a stack, or the name of a report


@dataclass(frozen=True)
class Result:
    key: Key
    version: str  # of the package that made it
    sources: list[Source] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, list[str]] = field(default_factory=dict)  # for each table, lines of CSV


@dataclass(frozen=True)
class Entry:
    """An input of `measure` or `restore`, and the stem that its outputs have in this folder."""

    command: str
    source: Source
    stem: str = ""  # empty while the input has only failed
    position: int = 0  # in the tables
    errors: dict[str, dict[str, str]] = field(default_factory=dict)  # by plane: error and version
    id: int | None = None


def folded(name: str) -> str:
    """Return a form that is the same for names which some disk would not tell apart."""
    return unicodedata.normalize("NFC", name).casefold()


class Record:
    """The record in the file `path`, or one in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        with self._plain_errors():
            self._database = sqlite3.connect(
                path or ":memory:", timeout=PATIENCE, isolation_level=None
            )

    def close(self) -> None:
        self._database.close()

    @property
    def is_blank(self) -> bool:
        [[version]] = self._run("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: a later release wrote this folder: upgrade, or choose another folder"
            )
        return not version

    def create_tables(self) -> None:
        for part in _SCHEMA:
            self._run(f"CREATE {part}")
        self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        with self._plain_errors(), self._database:
            yield

    def entries(self, command: str) -> list[Entry]:
        return self._entries("command = ?", command)

    def entries_like(self, source: Source) -> list[Entry]:
        """Return those that `source` might continue."""
        where = (
            "path = ? OR relative = ? OR (name = ? AND digest = ?) OR (name = ? AND digest = '')"
        )
        name = source.name
        return self._entries(where, source.path, source.relative, name, source.digest, name)

    def entries_with_stem(self, stem: str) -> list[Entry]:
        return self._entries("folded_stem = ?", folded(stem))

    def next_position(self) -> int:
        [[position]] = self._run("SELECT coalesce(max(position) + 1, 0) FROM inputs")
        return int(position)

    def put_entry(self, entry: Entry) -> None:
        source = entry.source
        sought = source.name, source.path, source.relative, source.digest, folded(entry.stem)
        held = json.dumps(asdict(source)), entry.stem, entry.position, json.dumps(entry.errors)
        if self._entries("id = ?", entry.id) != [entry]:
            self._put("inputs", entry.id, entry.command, *sought, *held)

    def remove_entry(self, entry: Entry) -> None:
        self._run("DELETE FROM inputs WHERE id = ?", entry.id)

    def results(self, command: str, stem: str) -> list[Result]:
        return self._results("command = ? AND stem = ?", command, stem)

    def result(self, key: Key) -> Result | None:
        return next(iter(self._results(_BY_KEY, *key)), None)

    def details(self, key: Key) -> Any:
        """Return what a command needs to report on a result without making it again."""
        [[details]] = self._run(f"SELECT details FROM results WHERE {_BY_KEY}", *key)
        return json.loads(details)

    def put_result(self, result: Result, details: Any = None) -> None:
        values = [*map(asdict, result.sources)], result.options, result.rows, details
        texts = (json.dumps(value, default=lambda number: number.tolist()) for value in values)
        self._put("results", *result.key, result.version, *texts)

    def remove_result(self, key: Key) -> None:
        self._run(f"DELETE FROM results WHERE {_BY_KEY}", *key)

    def files(self, key: Key) -> list[tuple[str, str]]:
        """Return the name and digest of each file of a result."""
        rows = self._run(f"SELECT name, digest FROM files WHERE {_BY_KEY}", *key)
        return [(name, digest) for name, digest in rows]

    def owners(self, name: str) -> dict[str, Key]:
        """Return the result that a file belongs to, for each digest that it may have."""
        rows = self._run("SELECT digest, command, stem, part FROM files WHERE name = ?", name)
        return {digest: Key(*key) for digest, *key in rows}

    def add_files(self, key: Key, digests: Mapping[str, str]) -> None:
        for name, digest in digests.items():
            self._put("files", name, digest, *key)

    def set_files(self, key: Key, digests: Mapping[str, str]) -> None:
        self._run(f"DELETE FROM files WHERE {_BY_KEY}", *key)
        for name in digests:
            self._run("DELETE FROM files WHERE name = ?", name)
        self.add_files(key, digests)

    def _entries(self, where: str, *values: Any) -> list[Entry]:
        columns = "command, source, stem, position, errors, id"
        rows = self._run(f"SELECT {columns} FROM inputs WHERE {where}", *values)
        entries = [
            Entry(command, Source(**json.loads(source)), stem, position, json.loads(errors), id)
            for command, source, stem, position, errors, id in rows
        ]
        return sorted(entries, key=lambda entry: (entry.position, entry.id))

    def _results(self, where: str, *values: Any) -> list[Result]:
        columns = "command, stem, part, version, sources, options, rows"
        return [
            Result(
                Key(*key),
                version,
                [Source(**source) for source in json.loads(sources)],
                json.loads(options),
                json.loads(rows),
            )
            for *key, version, sources, options, rows in self._run(
                f"SELECT {columns} FROM results WHERE {where}", *values
            )
        ]

    def _put(self, table: str, *values: Any) -> None:
        self._run(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def _run(self, statement: str, *values: Any) -> list[list[Any]]:
        with self._plain_errors():
            rows = self._database.execute(statement, [*map(_storable, values)]).fetchall()
        return [[os.fsdecode(v) if isinstance(v, bytes) else v for v in row] for row in rows]

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path}: the folder's record is damaged ({error}): choose another folder, "
                "or delete the record and measure everything again with --overwrite"
            ) from error


def _storable(value: Any) -> Any:
    """SQLite's text must be valid Unicode, which a file's name need not be."""
    try:
        if isinstance(value, str):
            value.encode()
    except UnicodeEncodeError:
        return os.fsencode(value)
    return value
