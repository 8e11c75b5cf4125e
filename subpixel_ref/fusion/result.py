"""What `superresolve` returns."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.imaging.burst import Reconstruction

NOTABLE_SHARE = 0.005  # of a frame's pixels


@dataclass(frozen=True, kw_only=True, eq=False)
class Superresolution(Reconstruction):
    """A finer image with its shifts, and what was found out about the frames on the way.

    Attributes
    ----------
    set_aside : (P,) array of bool
        The frames that took no part. Each keeps a finite best estimate of its shift.
    ignored : (P, rows, cols) array of bool
        The pixels that took no part, each on its own frame's grid.
    gains : (P,) array
        Each frame's exposure, as a multiple of the image's.
    noise_sd : float
        The noise of one frame, in its grey levels, with whatever else the model cannot explain.
    blur_sd : float
        The Gaussian lens blur that was undone, in frame pixels: as given, as estimated, or 0.
    notes : tuple of str
        Sentences on anything that the user should know, such as why a frame was set aside.
    """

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
        return super().table() | {"set_aside": self.set_aside, "gain": self.gains}

    def summary(self) -> str:
        """Return a few lines for a person to read."""
        rows, cols = self.image.shape[:2]
        count = len(self.set_aside)
        used = f"{count - self.set_aside.sum()} of {count} frame{'s' * (count > 1)}"
        found = f"noise sd {self.noise_sd:.3g}, lens blur {self.blur_sd:.2f} px"
        return "\n".join(
            [f"{cols}x{rows} image at {self.scale}x from {used}; {found}", *self.notes]
        )
