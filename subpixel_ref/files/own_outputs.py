"""Recognise the pictures and tables that we wrote, so that listing a folder passes over them.

They are known by their content: a user's own file of the same name is still an input.
"""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path

MARK = "subpixel_ref output"  # in the header of each picture
RECORD_FOLDER = ".subpixel-ref"  # in each output folder

_START_BYTES = 2048
_TEXT_STARTS = (
    b"file,plane,",
    b"chain,draw,area,",
    b"index,shape-type,",
    b'{"type":"FeatureCollection","features":[\n',
    b'{\n"format": "subpixel-ref/',
)
_UNMARKED_EXPORT = re.compile(
    rb'<svg xmlns="[^"]*" xmlns:xlink="[^"]*" viewBox=[^\n]*\n<title>[^\n]*\n'
    rb'<image (x="\d+" y="\d+" )?width="\d+" height="\d+" style="image-rendering:pixelated" '
    rb"|PK\x03\x04.{6}\0\0!\0.{16}\d+\.roi",  # dated 1980
    re.DOTALL,
)


def is_own_output(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(BOM_UTF8)
    is_marked = MARK.encode() in start
    return is_marked or start.startswith(_TEXT_STARTS) or bool(_UNMARKED_EXPORT.match(start))
