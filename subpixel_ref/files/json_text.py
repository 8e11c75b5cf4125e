"""Parse JSON strictly, so that any two readers of a file would see the same values."""

import json
import math
import os
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from subpixel_ref import limits
from subpixel_ref.errors import InputError

MAX_DEPTH = 64


def read_json(path: str | os.PathLike[str]) -> Any:
    """Return the value in a JSON file, or raise one line that names the file and the cause."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            _check_length(os.fstat(file.fileno()).st_size, str(path))
            # A pipe has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(limits.MAX_JSON_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return parse_json(content, str(path))


def parse_json(content: bytes | str, source: str) -> Any:
    """Return the value in JSON text. `source` names the text in messages."""
    _check_length(len(content), source)
    if not content.strip():
        raise InputError(f"{source}: it is empty")
    try:
        value = json.loads(content, object_pairs_hook=_object, parse_constant=_refuse_constant)
        _check_values(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{source}: not valid JSON: {place} ({error.msg})") from None
    except UnicodeDecodeError:
        raise InputError(f"{source}: not valid JSON: it is not UTF-8 text") from None
    except RecursionError:
        raise InputError(f"{source}: the JSON is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None
    return value


def _check_length(length: int, source: str) -> None:
    if length > limits.MAX_JSON_BYTES:
        raise InputError(f"{source}: it is past the limit of {limits.MAX_JSON_BYTES:,} bytes")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:60]!r} appears twice in one object")
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _check_values(value: Any) -> None:
    """Refuse nesting that would overflow a later reader's stack, and numbers such as 1e999."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if math.inf in level or -math.inf in level:
            raise ValueError("a number is too large for a double")
        inner: list[Any] = []
        for item in [item for item in level if type(item) in (list, dict)]:
            inner += item.values() if type(item) is dict else item
        if not inner:
            return
        level = inner
    raise RecursionError
