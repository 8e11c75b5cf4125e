"""Decode a grid of numbers saved as text."""

from pathlib import Path

import numpy as np

from subpixel_ref.files.stack import Stack


def read_grid(path: Path) -> list[Stack]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = text.splitlines()
    return [Stack(np.loadtxt(lines, delimiter="," if "," in text else None, ndmin=2), "YX")]
