"""What `superresolve` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.imaging.burst import Reconstruction

NOTABLE_SHARE = 0.005  # of a frame's pixels


@dataclass(frozen=True, kw_only=True, eq=False)
class Superresolution(Reconstruction):
    """A finer image with its shifts, and what was found out about the frames on the way.

    Attributes
    ----------
    shift_sd : (P, 2) array
        A standard error for each shift: 0 for the reference, infinite for a frame not located.
    transforms : (P, 3, 3) array
        From a frame's (x, y, 1) to the reference's, with (0, 0) at the top left corner. Under
        local motion, the homography to which each frame's warp is added.
    motion : str
        The kind that was used: "shift", "affine", "perspective" or "local".
    defocus : (P,) array
        The sd of each frame's Gaussian blur beyond that of the sharpest, in frame pixels.
    set_aside : (P,) array of bool
        The frames that took no part. Each keeps a finite best estimate of its shift.
    ignored : (P, rows, cols) array of bool
        The pixels that took no part, each on its own frame's grid.
    gains : (P,) array
        Each frame's exposure, as a multiple of the image's.
    noise_sd : float
        The noise of one frame where it is flat and of middling brightness, in its grey levels.
    blur_sd : float
        The Gaussian lens blur that was undone, in frame pixels: as given, as estimated, or 0.
    notes : tuple of str
        Sentences on anything that the user should know, such as why a frame was set aside.
    """

    shift_sd: Floats = field(repr=False)
    transforms: Floats = field(repr=False)
    motion: str
    defocus: Floats = field(repr=False)
    set_aside: Bools = field(repr=False)
    ignored: Bools = field(repr=False)
    gains: Floats = field(repr=False)
    noise_sd: float
    blur_sd: float
    notes: tuple[str, ...]

    @property
    def doubtful_frames(self) -> list[int]:
        """Return the numbers of the frames that were set aside, or ignored to a notable extent."""
        shares = self.ignored.mean(axis=(1, 2))
        return [i for i, share in enumerate(shares) if share > NOTABLE_SHARE]

    def table(self) -> dict[str, NDArray[Any]]:
        columns = {"set_aside": self.set_aside, "gain": self.gains}
        columns |= {"dy_sd": self.shift_sd[:, 0], "dx_sd": self.shift_sd[:, 1]}
        columns |= {"defocus": self.defocus}
        entries = list(np.ndindex(3, 3))[:-1]  # the last is always 1
        return (
            super().table()
            | columns
            | {f"h{r + 1}{c + 1}": self.transforms[:, r, c] for r, c in entries}
        )

    def summary(self) -> str:
        """Return a few lines for a person to read."""
        rows, cols = self.image.shape[:2]
        count = len(self.set_aside)
        used = f"{count - self.set_aside.sum()} of {count} frame{'s' * (count > 1)}"
        found = (
            f"{self.motion} motion, noise sd {self.noise_sd:.3g}, lens blur {self.blur_sd:.2f} px"
        )
        return "\n".join(
            [f"{cols}x{rows} image at {self.scale}x from {used}; {found}", *self.notes]
        )
