"""Draw the distributions of sizes and widths in a run.

It is drawn with Pillow, since matplotlib takes longer to start than a small image takes to measure.
"""

import math
from collections.abc import Mapping
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.overlay import png_bytes
from subpixel_ref.imaging.robust import weighted_median

BARS, ACCENT = "#7fb3d5", "#c0392b"
WIDE_RANGE = 20  # times, past which sizes go on a logarithmic axis

_WIDTH, _HEIGHT = 460, 360  # of a panel
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 440, 62, 305  # of its bars
_TICK, _MOST_TICKS = 5, 6


class Sizes(NamedTuple):
    """Those of all the objects that share a unit."""

    diameters: Floats  # equivalent ones
    widths: Floats  # of the branches of long objects, if these matter
    lengths: Floats  # of those branches


def distributions_png(by_unit: Mapping[str, Sizes]) -> bytes:
    """Return a PNG with a row of histograms for each unit."""
    # Pillow's own font lacks µ and ².
    matplotlib = Path(getattr(find_spec("matplotlib"), "origin", "")).parent
    font = ImageFont.truetype(matplotlib / "mpl-data/fonts/ttf/DejaVuSans.ttf", 14)
    rows, columns = max(len(by_unit), 1), 2 + any(len(each.widths) for each in by_unit.values())
    page = Image.new("RGB", (_WIDTH * columns, _HEIGHT * rows), "white")
    if not by_unit:
        ImageDraw.Draw(page).text(
            (_WIDTH, _HEIGHT / 2), "No objects were found", "black", font, "mm"
        )
    for row, (unit, (diameters, widths, lengths)) in enumerate(by_unit.items()):
        areas, size = np.pi * diameters**2 / 4, "equivalent diameter"
        panels = [
            (diameters, np.ones(len(areas)), size, "objects", f"count {len(areas):,}"),
            (diameters, areas, size, f"area ({unit}²)", f"area {areas.sum():.5g} {unit}²"),
            (
                widths,
                lengths,
                "width of filaments",
                f"length ({unit})",
                f"length {lengths.sum():.5g} {unit}",
            ),
        ]
        for column, (values, weights, across, up, total) in enumerate(panels):
            if len(values):
                panel = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
                draw, middle = ImageDraw.Draw(panel), (_LEFT + _RIGHT) / 2
                draw.font = font
                median = _histogram(draw, values, weights)
                draw.text(
                    (middle, 20), f"{total}, half over {median:.3g} {unit}", "black", anchor="mm"
                )
                draw.text((middle, _HEIGHT - 18), f"{across} ({unit})", "black", anchor="mm")
                draw.text((_LEFT - 50, _TOP - 16), up, "black", anchor="lm")
                page.paste(panel, (column * _WIDTH, row * _HEIGHT))
    return png_bytes(page)


def _histogram(draw: ImageDraw.ImageDraw, values: Floats, weights: Floats) -> float:
    """Draw it with its axes and a line at the weighted median, and return that."""
    low, high, median = values.min() / 1.05, values.max() * 1.05, weighted_median(values, weights)
    count, is_wide = int(np.clip(2 * np.sqrt(len(values)), 10, 50)), high > WIDE_RANGE * low
    scale = np.log10 if is_wide else np.positive
    heights, _ = np.histogram(scale(values), count, (scale(low), scale(high)), weights=weights)

    def x(value: float) -> float:
        return float(np.interp(scale(value), scale([low, high]), [_LEFT, _RIGHT]))

    def y(height: float) -> float:
        return float(np.interp(height, [0, heights.max()], [_BOTTOM, _TOP]))

    sides = pairwise(np.linspace(_LEFT, _RIGHT, count + 1).tolist())
    for (left, right), height in zip(sides, heights, strict=True):
        draw.rectangle((left, y(height), right, _BOTTOM), BARS)
    draw.line((x(median), _TOP, x(median), _BOTTOM), ACCENT, 2)
    draw.line((_LEFT, _TOP, _LEFT, _BOTTOM, _RIGHT, _BOTTOM), "black")
    for tick in _logarithmic_ticks(low, high) if is_wide else _ticks(low, high):
        draw.line((x(tick), _BOTTOM, x(tick), _BOTTOM + _TICK), "black")
        draw.text((x(tick), _BOTTOM + 2 * _TICK), f"{tick:.4g}", "black", anchor="mt")
    for tick in _ticks(0, heights.max()):
        draw.line((_LEFT - _TICK, y(tick), _LEFT, y(tick)), "black")
        draw.text((_LEFT - 2 * _TICK, y(tick)), f"{tick:.4g}", "black", anchor="rm")
    return median


def _ticks(low: float, high: float) -> list[float]:
    """Return a few round numbers in a range.

    >>> _ticks(4.1, 25)
    [5, 10, 15, 20, 25]
    """
    least = (high - low) / _MOST_TICKS
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    """Return a few round numbers in a wide range.

    >>> _logarithmic_ticks(0.5, 40)
    [1, 3, 10, 30]
    """
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    ticks = [factor * 10**power for power in powers for factor in (1, 3)]
    ticks = [tick for tick in ticks if low <= tick <= high]
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
