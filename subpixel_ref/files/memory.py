"""Say what was too large when memory runs out, and what to do about it."""

from collections.abc import Iterator
from contextlib import contextmanager

from subpixel_ref.errors import InputError


@contextmanager
def enough_memory(job: str, advice: str) -> Iterator[None]:
    """Turn a `MemoryError` into an `InputError`. `job` follows "to", and gives the size."""
    try:
        yield
    except MemoryError:
        raise InputError(f"there is not enough memory to {job}: {advice}") from None
