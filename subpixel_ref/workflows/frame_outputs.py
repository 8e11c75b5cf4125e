"""The files of a multi-frame result: the finer image, the table of shifts and a picture."""

from subpixel_ref.files.export.frame_pictures import before_after_png
from subpixel_ref.files.export.frames import image_png, image_tiff, shifts_csv
from subpixel_ref.files.read.reading import Frames
from subpixel_ref.files.writing import OutputFolder
from subpixel_ref.imaging.burst import Reconstruction

IMAGE, VIEWABLE, SHIFTS, PICTURE = "image.tif", "image.png", "shifts.csv", "before-after.png"
NAMES = IMAGE, VIEWABLE, SHIFTS, PICTURE


def write_reconstruction(result: Reconstruction, frames: Frames, folder: OutputFolder) -> None:
    """Write the files in `NAMES`."""
    folder.write(IMAGE, image_tiff(result, frames))
    folder.write(VIEWABLE, image_png(result, frames))
    folder.write(SHIFTS, shifts_csv(result, frames))
    folder.write(PICTURE, before_after_png(result))
