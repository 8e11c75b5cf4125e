"""Stage 3: Algorithm 2, which converts an image of Ω2 into one of Ω (GJ97 §3.4.1)."""

from collections.abc import Mapping
from itertools import product
from typing import TypeAlias

from subpixel_ref.model.image import Image, Omega2Image, OmegaImage
from subpixel_ref.model.pixel import Site
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import CHEQUERED, CORNERS, State
from subpixel_ref.stages.start import nearer_foreground, own_value

LatticePoint: TypeAlias = tuple[int, int]  # (row, col) of the pixel that has it at its top left
Lattice: TypeAlias = Mapping[LatticePoint, bool]  # True where the point is foreground


def pixels_around(x: Image, point: LatticePoint) -> dict[Site, int]:
    """Return the pixels that meet at `point`, each with the bit of its corner there."""
    around = {(point[0] - dr, point[1] - dc): corner for corner, (dr, dc) in CORNERS.items()}
    return {site: corner for site, corner in around.items() if x.has(site)}


def agreed_colour(x: Omega2Image, point: LatticePoint, problem: Problem) -> bool:
    """Return the colour of most corners that meet at `point`. The record settles an even split."""
    meeting = pixels_around(x, point)
    votes = sum(bool(x.state(site) & corner) for site, corner in meeting.items())
    if 2 * votes != len(meeting):
        return 2 * votes > len(meeting)
    return nearer_foreground([own_value(site, problem) for site in meeting], problem.model)


def first_sweep(x: Omega2Image, problem: Problem) -> Lattice:
    """Return one colour for each lattice point. The order of visits does not matter (D33)."""
    rows, cols = x.shape
    points = product(range(rows + 1), range(cols + 1))
    return {point: agreed_colour(x, point, problem) for point in points}


def state_from(lattice: Lattice, site: Site) -> State:
    return sum(bit for bit, (dr, dc) in CORNERS.items() if lattice[site[0] + dr, site[1] + dc])


def second_sweep(lattice: Lattice, shape: tuple[int, int]) -> list[list[State]]:
    """Return the states, having switched the south-east corner of each chequered pixel in turn.

    A switch touches no earlier pixel, so one pass leaves none chequered (D36).
    """
    colours = dict(lattice)
    rows, cols = shape
    for r, c in product(range(rows), range(cols)):
        if state_from(colours, (r, c)) in CHEQUERED:
            colours[r + 1, c + 1] = not colours[r + 1, c + 1]
    return [[state_from(colours, (r, c)) for c in range(cols)] for r in range(rows)]


def convert(x: Omega2Image, problem: Problem) -> OmegaImage:
    """Return the image of Ω that Algorithm 2 makes of `x`, with every θ at ½.

    It can delete small objects (D38), and treats a mirror image differently (D37).
    """
    return OmegaImage(second_sweep(first_sweep(x, problem), x.shape), margin=x.margin)
