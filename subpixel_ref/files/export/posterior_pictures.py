"""The outlines that `sample` drew, over their record."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export import colours
from subpixel_ref.files.export.overlay import png_bytes, record_picture, zoom_for
from subpixel_ref.reference.sampling import Posterior

OPACITY = 0.45  # of one outline, so that the colour is strongest where most of them pass


def drawn_rings(posterior: Posterior) -> list[list[Floats]]:
    """Return the closed rings of each of the posterior's images, as (n, 2) arrays."""
    return [
        [
            np.array(ring, float)
            for region in x.boundaries()
            for ring in (region.outer, *region.holes)
        ]
        for x in posterior.images
    ]


def draws_png(posterior: Posterior) -> bytes:
    """Return a PNG of the record, enlarged as for an overlay, under each image's outlines."""
    (rows, cols), zoom = posterior.record.shape, zoom_for(posterior.record.shape)
    size = cols * zoom, rows * zoom
    picture = record_picture(posterior.record).convert("RGB").resize(size, Image.Resampling.NEAREST)
    for rings in drawn_rings(posterior):
        mask = Image.new("L", size)
        for ring in rings:
            ImageDraw.Draw(mask).line((ring * zoom).ravel().tolist(), round(255 * OPACITY))
        picture.paste(ImageColor.getrgb(colours.DRAWS), mask=mask)
    return png_bytes(picture)
