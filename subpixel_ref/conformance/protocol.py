"""The JSON lines between the runner and an adapter, from both ends (`spec/conformance.md`)."""

import json
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

from subpixel_ref.conformance.divergence import shown
from subpixel_ref.errors import InputError
from subpixel_ref.files.json_text import parse_json

PROTOCOL = 1
MAX_REPLY_BYTES = 2**22  # in one line; the longest honest reply has under a tenth of this


class NoOutput(Exception):
    """A request got no output. `verdict` is "unsupported", "error" or one of `FAULTS`."""

    def __init__(self, verdict: str, cause: str) -> None:
        super().__init__(cause)
        self.verdict = verdict


#: After one of these, no later line from the adapter can be trusted.
FAULTS = ("crashed", "timed out", "malformed", "oversized")


def request_line(number: int, op: str, arguments: Mapping[str, Any]) -> bytes:
    return json.dumps({"id": number, "op": op, "input": arguments}).encode() + b"\n"


def parse_reply(line: bytes, number: int) -> dict[str, Any]:
    """Return the output in the reply to request `number`, or raise `NoOutput`."""
    if len(line) > MAX_REPLY_BYTES:
        raise NoOutput("oversized", f"the reply is past the limit of {MAX_REPLY_BYTES:,} bytes")
    start = shown(line[:80].decode(errors="replace"))
    try:
        reply = parse_json(line, f"the reply {start}")
    except InputError as error:
        raise NoOutput("malformed", str(error).encode("ascii", "replace").decode()) from None
    if not isinstance(reply, dict) or type(reply.get("id")) is bool or reply.get("id") != number:
        raise NoOutput("malformed", f'the reply {start} is not an object with "id": {number}')
    match {kind: reply[kind] for kind in ("output", "unsupported", "error") if kind in reply}:
        case {"output": dict(output), **others} if not others:
            return output
        case {"unsupported": True, **others} if not others:
            raise NoOutput("unsupported", "the adapter does not have this operation")
        case {"error": str(message), **others} if not others:
            raise NoOutput("error", shown(message, 400))
    kinds = '"output": {...}, "unsupported": true and "error": "..."'
    raise NoOutput("malformed", f"the reply {start} must have just one of {kinds}")


def answer(port: object, request: Mapping[str, Any]) -> str:
    """Return the reply of a Python port: a module or object with a function for each operation.

    A function takes the members of the input as keywords, and returns the output as a dictionary,
    in which numpy's arrays and numbers may stand. Its exceptions are passed on.
    """
    op, reply = request["op"], {"id": request["id"]}
    if op == "hello":
        reply["output"] = {"protocol": PROTOCOL}
    elif not op.startswith("_") and callable(function := getattr(port, op, None)):
        reply["output"] = function(**request["input"])
    else:
        reply["unsupported"] = True
    return json.dumps(reply, default=lambda value: value.tolist())


def serve(port: object) -> None:
    """Be the adapter of a Python port until stdin ends. What the port prints goes to stderr."""
    for count, line in enumerate(sys.stdin.buffer, start=1):
        match request := parse_json(line, f"request {count}"):
            case {"id": int(), "op": str(), "input": dict()}:
                print(_answer_or_error(port, request), flush=True)
            case _:
                raise InputError(f'request {count} must be an object with "id", "op" and "input"')


def _answer_or_error(port: object, request: Mapping[str, Any]) -> str:
    try:
        with redirect_stdout(sys.stderr):
            return answer(port, request)
    except Exception as error:  # whatever the port raises fails one case, and the rest go on
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno})"
        return json.dumps({"id": request["id"], "error": message})
