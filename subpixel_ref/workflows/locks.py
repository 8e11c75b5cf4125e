"""Keep other commands, and this one's signals, out of a change that must be made whole."""

import signal
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_PAUSE = 0.5  # seconds for which a wait is deaf to Ctrl-C


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Wait for the lock of an empty SQLite database, which is portable and ends with its holder."""
    if not path.exists():  # closing the file would release another thread's lock
        path.touch()  # SQLite would not let the user's group write it
    with closing(sqlite3.connect(path, timeout=_PAUSE, isolation_level=None)) as database:
        while True:
            try:
                database.execute("PRAGMA journal_mode = OFF")
                database.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise OSError(f"{path}: the folder cannot be locked ({error})") from error
        yield


@contextmanager
def signals_held() -> Iterator[None]:
    """Put off Ctrl-C and its like until the block ends."""
    arrived: list[int] = []
    try:
        with ExitStack() as afterwards:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                for number in _ENDING_SIGNALS:
                    if (handler := signal.getsignal(number)) not in (None, signal.SIG_IGN):
                        afterwards.callback(signal.signal, number, handler)
                        signal.signal(number, lambda number, _: arrived.append(number))
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])
