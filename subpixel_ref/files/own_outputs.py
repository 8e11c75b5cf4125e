"""Recognise the pictures and tables that we wrote, so that listing a folder passes over them.

They are known by their content: a user's own file of the same name is still an input.
"""

import os
from codecs import BOM_UTF8
from pathlib import Path

MARK = "subpixel_ref output"  # in the header of each picture
RECORD_FOLDER = ".subpixel-ref"  # in each output folder

_START_BYTES = 2048
_TEXT_STARTS = (
    b"file,plane,",
    b"index,shape-type,",
    b'{"type":"FeatureCollection","features":[\n',
    b'{\n"format": "subpixel-ref/',
)


def is_own_output(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(BOM_UTF8)
    return MARK.encode() in start or start.startswith(_TEXT_STARTS)
