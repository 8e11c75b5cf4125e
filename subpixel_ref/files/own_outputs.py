"""Recognise the tables, overlays and label images that we wrote, so that no rerun reads them.

They are known by their content: a user's own file of the same name is still an input.
"""

import os
from pathlib import Path

MARK = "subpixel_ref output"  # in the header of each overlay and label image

_TABLE_HEADERS = (b"file,plane,", b"index,shape-type,")
_NEVER_IMAGES = (".geojson", ".svg", ".rois.zip")


def is_own_output(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    if path.name.endswith(_NEVER_IMAGES):
        return True
    with path.open("rb") as file:
        start = file.read(2048).removeprefix(b"\xef\xbb\xbf")
    return MARK.encode() in start or start.startswith(_TABLE_HEADERS)
