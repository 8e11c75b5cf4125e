"""A batch's dealings with its output folder: what is kept, what is replaced, and what is noted."""

import errno
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

import subpixel_ref
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.folders import OWN_OUTPUT, Listing
from subpixel_ref.files.read.selection import Selection
from subpixel_ref.files.writing import csv_lines
from subpixel_ref.workflows.batch_image import ImageReport
from subpixel_ref.workflows.locks import signals_held
from subpixel_ref.workflows.output_folder import Contents, OutputFolder, Task
from subpixel_ref.workflows.record import Entry, Key, Record, Result
from subpixel_ref.workflows.side_inputs import BatchOptions
from subpixel_ref.workflows.sources import Source, file_digest
from subpixel_ref.workflows.stems import Stems, plane_stem, preferred_stems
from subpixel_ref.workflows.tables import BRANCHES, IMAGES, OBJECTS, TABLES, write_tables

COMMAND = "measure"
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)

#: Opens a file, and gives the planes that the batch takes from it.
Select = Callable[[Path], AbstractContextManager[Selection]]


class BatchFolder:
    """Call `plan`, then `kept` and `settle` for each plane, and `finish` whatever happens."""

    def __init__(
        self,
        folder: OutputFolder,
        endings: Sequence[str],
        options: BatchOptions,
        takes_every_plane: bool,
    ) -> None:
        self._folder, self._endings, self._options = folder, endings, options
        self._takes_every_plane = takes_every_plane
        self._stems = Stems(COMMAND)
        self._entries: dict[Path, Entry] = {}
        self._outdated: set[str] = set()  # the stems whose rows in the tables are to be replaced
        self._tidied: set[tuple[Path, bool]] = set()
        self._has_written = False

    def plan(self, listing: Listing, select: Select) -> Listing:
        """Refuse the batch if it would replace a file that is not ours. Return what to measure."""
        sources = {path: Source.of(path, self._folder.path) for path in listing.files}
        listing = listing.without(dict.fromkeys(self._own_outputs(sources), OWN_OUTPUT))
        self._folder.protect([*listing.files, *self._options.files])
        self._folder.check(TABLES)
        self._folder.check_room(TABLES)
        stems = preferred_stems(listing.files)
        with self._folder.record() as record:
            first = record.next_position()
            for n, (path, stem) in enumerate(zip(listing.files, stems, strict=True)):
                wanted = Entry(COMMAND, sources[path], stem, first + n)
                entry = self._stems.entry_for(wanted, record)
                self._entries[path] = replace(entry, source=sources[path])
        for path in listing.files:
            self._check(path, select)
        return listing

    def kept(self, report: ImageReport) -> ImageReport | None:
        """Return the report on a plane that is finished. Raise `InputError` if it has no room."""
        with self._folder.record() as record:
            self._confirmed(report.path, record)
            task = self._task(report.path, report.plane)
            self._folder.check_room(task)
            if not self._folder.is_done(task):
                return None
            return replace(report, **record.details(task.key), kept=True)

    def settle(
        self, report: ImageReport, contents: Contents | None, planes: Collection[str]
    ) -> ImageReport:
        """Save a plane's files, by their endings, if it has new ones. `planes` are its file's."""
        try:
            if report.error:
                self._tidy(report.path, None)
                return report
            with self._folder.record(writing=True) as record:
                self._has_written = True
                record.put_entry(self._confirmed(report.path, record))
                if contents is not None:
                    report = self._saved(report, contents, record)
                self._tidy(report.path, planes)
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and error.errno in _FULL_DISK:
                raise
            return report if report.error else report.failed(error)
        return report

    def finish(self, reports: Sequence[ImageReport]) -> None:
        """Note the failures and write the tables, unless the batch has achieved nothing."""
        if not self._has_written:
            return
        by_file: dict[Path, list[ImageReport]] = {}
        for report in reports:
            by_file.setdefault(report.path, []).append(report)
        with self._folder.record(writing=True) as record, signals_held():
            with record.transaction():
                _forget_errors_of_absent_files(record)
                for path, own_reports in by_file.items():
                    self._note_errors(path, own_reports, record)
            write_tables(self._folder)

    def _own_outputs(self, sources: dict[Path, Source]) -> list[Path]:
        """Return those that this batch itself writes, as a shell's `*` names on a second run."""
        owners = {path: self._folder.owner_of_input(path) for path in sources}
        if all(owners.values()) or not any(owners.values()):
            return []
        written = {TABLES.key[:2]}
        with self._folder.record() as record:
            for source in sources.values():
                known = (e for e in record.entries_like(source) if source.continues(e.source))
                written |= {(COMMAND, entry.stem) for entry in known}
        return [path for path, owner in owners.items() if owner and owner[:2] in written]

    def _check(self, path: Path, select: Select) -> None:
        stem = self._entries[path].stem
        task = Task(Key(COMMAND, stem), self._names(stem, ""))
        stack_files = []
        with suppress(OSError):  # there is no such folder
            stack_files = os.listdir(self._folder.path / stem)
        possible = [f"{stem}/{name}" for name in stack_files if name.endswith((*self._endings,))]
        try:
            self._folder.check(replace(task, names=[*task.names, *possible]))
        except InputError:  # only the file's planes tell whether that name is needed
            names = []
            with suppress(InputError), select(path) as planes:  # or it will fail in its turn
                names = [name for label in planes.labels() for name in self._names(stem, label)]
            self._folder.check(replace(task, names=names))
        with self._folder.record() as record, suppress(InputError):  # it lacks a side input
            if not all(map(self._task(path, "").gives, record.results(COMMAND, stem))):
                self._outdated.add(stem)

    def _confirmed(self, path: Path, record: Record) -> Entry:
        """Return an input's entry. Another command may have taken the stem that was planned."""
        self._entries[path] = self._stems.entry_for(self._entries[path], record)
        return self._entries[path]

    def _names(self, stem: str, plane: str) -> list[str]:
        return [plane_stem(stem, plane) + ending for ending in self._endings]

    def _task(self, path: Path, plane: str) -> Task:
        entry = self._entries[path]
        key, names = Key(COMMAND, entry.stem, plane), self._names(entry.stem, plane)
        return Task(key, names, [entry.source], self._options.stored(path))

    def _saved(self, report: ImageReport, contents: Contents, record: Record) -> ImageReport:
        task = self._task(report.path, report.plane)
        earlier = record.result(task.key)
        self._withdraw_rows(task.key.stem)
        removed = self._folder.save(
            task,
            dict(zip(task.names, (contents[ending] for ending in self._endings), strict=True)),
            details={
                name: getattr(report, name) for name in ("summary", "table", "branches", "model")
            },
            rows={
                OBJECTS: csv_lines(report.table),
                BRANCHES: csv_lines(report.branches),
                IMAGES: csv_lines({name: [value] for name, value in report.model.items()}),
            },
        )
        version = earlier.version if earlier else ""
        return replace(report, replaced_version=version, removed=tuple(removed))

    def _tidy(self, path: Path, planes: Collection[str] | None) -> None:
        """Discard what an input no longer has. `planes` is None if it has just failed."""
        if (path, planes is None) in self._tidied:
            return
        self._tidied.add((path, planes is None))
        entry, read = self._entries[path], set(planes or ())
        axes = {_axes(plane) for plane in read}

        def is_stale(result: Result) -> bool:
            if entry.source.digest and any(s.digest != entry.source.digest for s in result.sources):
                return True
            if planes is None or result.key.part in read:
                return False
            return self._takes_every_plane or _axes(result.key.part) not in axes

        with self._folder.record() as record:
            if entry.id is None and planes is None:  # the stem may be another input's by now
                return
            for result in filter(is_stale, record.results(COMMAND, entry.stem)):
                self._has_written = True
                self._withdraw_rows(entry.stem)
                self._folder.discard(result.key)

    def _withdraw_rows(self, stem: str) -> None:
        """Leave no old row beside new files, even if the process is killed before `finish`."""
        if stem in self._outdated:
            write_tables(self._folder, without=self._outdated)
            self._outdated = set()

    def _note_errors(self, path: Path, reports: Sequence[ImageReport], record: Record) -> None:
        entry = self._confirmed(path, record)
        tried = {"", *(report.plane for report in reports)}
        errors = {plane: error for plane, error in entry.errors.items() if plane not in tried}
        errors = {} if self._takes_every_plane else errors
        for report in reports:
            if report.error:
                errors[report.plane] = {"error": report.error, "version": subpixel_ref.__version__}
        is_recorded = any(other.id == entry.id for other in record.entries_with_stem(entry.stem))
        record.put_entry(replace(entry, stem=entry.stem if is_recorded else "", errors=errors))


def has_changed(folder: OutputFolder, path: Path) -> bool:
    """Whether a file was measured and has changed or failed since, so it must not be skipped."""
    if not path.is_file():
        return False
    # A digest is taken only of a known file, since the others may be large.
    place = Source(path.name, str(path), os.path.realpath(path), "", os.path.realpath(folder.path))
    with folder.record() as record:
        known = [e for e in record.entries_like(place) if e.command == COMMAND and e.stem]
    return any(
        entry.errors or entry.source.digest != file_digest(path)
        for entry in known
        if place.continues(entry.source)
    )


def _axes(plane: str) -> str:
    return "".join(filter(str.isalpha, plane))


def _forget_errors_of_absent_files(record: Record) -> None:
    """So a mistyped name, or a damaged file that was deleted, does not stay in the table."""
    for entry in record.entries(COMMAND):
        source = entry.source
        if entry.errors and source.path and not os.path.exists(source.path):
            if entry.stem:
                record.put_entry(replace(entry, errors={}))
            else:
                record.remove_entry(entry)
