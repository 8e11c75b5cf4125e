"""Centrelines: the medial axis, mended at its forks and run on to the outline at its tips.

Near a fork the axis bends, and its discs swell. So each branch is cut back from there, and carried
on, with its own width, to the point at which the branches aim.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.measurement.describe.medial_axis import Axis, Discs, contains, medial_axis
from subpixel_ref.measurement.fit.outlines import Points, Polygons
from subpixel_ref.measurement.fit.topology import without_pinholes

# Chosen on simulated trees and mats. All are in radii of the disc at a branch's end.
FORK_ZONE = 1.2  # over which a fork bends and swells the branch
AIM = 2.5  # over which a branch's direction is taken
ONE_FORK, LONGEST_CROSSING = 2.0, 10  # between two forks that are one: as aimed at, and on the axis
ANCHOR = 0.004  # the pull of a fork's first place, beside that of one branch's aim
MERGINGS = 3  # each joins forks in pairs, so that a row of them cannot all become one
STRETCH = 1.0  # px, the most between a centreline's points
HALVINGS, ON_CUT = 10, 0.02  # of the last step to an outline, and the px that may then be left
INWARD = np.array([1, -1])  # the sense of the arc, going in from a branch's first and last end


class Centrelines(NamedTuple):
    # For each branch:
    lines: Polygons
    owner: Ints  # the polygon
    tips: Ints  # how many of its ends are tips. One that leaves the view is none
    # For each short stretch, without the caps at the tips:
    widths: Floats
    lengths: Floats
    branch: Ints
    # For each fork:
    fork_owner: Ints


def centrelines(polygons: Polygons, cuts: Polygons, long_axes: Points) -> Centrelines:
    """Return the centrelines of polygons. A compact one's lies in the direction `long_axes`."""
    if not len(polygons):
        none = np.empty(0, np.intp)
        return Centrelines(polygons, none, none, np.empty(0), np.empty(0), none, none)
    polygons = without_pinholes(polygons)
    shapely.prepare(polygons)
    shapely.prepare(cuts)
    axis = medial_axis(polygons, cuts)
    branches = _Branches.of(axis, polygons)
    for _ in range(MERGINGS):
        branches = branches.with_crossings_merged()
    long = _along(branches, cuts)
    compact = np.setdiff1d(np.arange(len(polygons)), long.owner)
    short = _through(axis.discs, compact, polygons, cuts, long_axes)
    short = short._replace(branch=short.branch + len(long.lines))
    return Centrelines._make(map(np.concatenate, zip(long, short, strict=True)))


@dataclass(frozen=True, eq=False)
class _Branches:
    """Arrays of shape (branch, 2) are about the branches' first and last ends."""

    along: Discs  # those of every branch in turn
    arcs: Floats  # how far along all the branches each disc lies
    ends: Ints  # the disc at each end
    nodes: Ints  # a number that the ends at one fork share
    polygons: Polygons

    @classmethod
    def of(cls, axis: Axis, polygons: Polygons) -> "_Branches":
        along = Discs._make(column[axis.path] for column in axis.discs)
        steps = np.abs(np.diff(along.centres, prepend=along.centres[:1]))
        steps[np.diff(axis.branch, prepend=-1) > 0] = 1
        counts = np.bincount(axis.branch)
        ends = np.column_stack([counts.cumsum() - counts, counts.cumsum() - 1])
        return cls(along, np.cumsum(steps + 1e-6), ends, axis.path[ends], polygons)

    @cached_property
    def lengths(self) -> Floats:
        return np.diff(self.arcs[self.ends])

    @cached_property
    def radii(self) -> Floats:
        return self.along.radii[self.ends]

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.nodes.ravel())[self.nodes]

    def at(self, arcs: Floats, values: np.ndarray) -> np.ndarray:
        return np.interp(arcs, self.arcs, values) if arcs.size else np.empty_like(arcs)

    def inside(self, depths: Floats) -> Points:
        """Return the points that lie so far along from each end."""
        arcs = self.arcs[self.ends] + INWARD * np.minimum(depths, self.lengths)
        return self.at(arcs, self.along.centres)

    def aims(self, depths: Floats) -> Points:
        """Return the way outwards, so far from each end. It is under 1 long if it is unsure."""
        far = np.minimum(depths + AIM * self.radii, self.lengths - depths[:, ::-1])
        near = np.minimum(depths, far - self.radii / 2).clip(0)
        return (self.inside(near) - self.inside(np.maximum(far, near))) / (AIM * self.radii)

    def within(self, depths: Floats) -> Floats:
        """Return the depths, shortened where those from both ends would cross."""
        both = depths.sum(axis=1, keepdims=True) + 1e-9
        return np.asarray(depths * np.minimum(self.lengths / both, 1))

    @cached_property
    def zones(self) -> Floats:
        """How far from each end a fork, or the edge of the view, disturbs the axis."""
        clear = np.flatnonzero(~self.along.at_cut)
        firsts = np.append(clear, len(self.arcs))[np.searchsorted(clear, self.ends[:, 0])]
        lasts = np.append(-1, clear)[np.searchsorted(clear, self.ends[:, 1], "right")]
        free = np.where((firsts < lasts)[:, None], np.column_stack([firsts, lasts]), self.ends)
        cut = np.abs(self.arcs[free] - self.arcs[self.ends]) * (self.degrees == 1)
        return self.within(np.where(self.degrees > 2, FORK_ZONE * self.radii, cut))

    def _total(self, values: np.ndarray) -> np.ndarray:
        """Return, for each end, the sum over all the ends at its node."""
        sums = np.zeros(self.nodes.max(initial=0) + 1, values.dtype)
        np.add.at(sums, self.nodes, values)
        return np.asarray(sums[self.nodes])

    @cached_property
    def forks(self) -> Points:
        """For each end, the point nearest to the lines along which its node's branches aim.

        That is, if they can all run straight to it, and none would have to double back.
        """
        total = self._total
        first = total(self.along.centres[self.ends]) / self.degrees
        normals, offsets = 1j * self.aims(self.zones), self.inside(self.zones) - first
        # The normal equations of a complex move z are a z + b conj(z) = force.
        a, b = total(np.abs(normals) ** 2) / 2 + ANCHOR, total(normals**2) / 2
        force = total(normals * (offsets * normals.conj()).real)
        moves = (a * force - b * force.conj()) / (a**2 - np.abs(b) ** 2)
        rests = moves - offsets
        ways = (first + moves)[..., None] - rests[..., None] * np.linspace(0, 0.8, 5)
        holders = self.polygons[self.along.owner[self.ends]]
        blocked = ~contains(holders[..., None], ways).all(axis=-1)
        blocked |= (rests * _unit(1j * normals).conj()).real > self.lengths
        return np.asarray(first + moves * (self.degrees > 2) * (total(1 * blocked) == 0))

    def with_crossings_merged(self) -> "_Branches":
        """Return the branches less those whose two forks are one, as where strands cross."""
        radii, lengths = self.radii.mean(axis=1), self.lengths[:, 0]
        gaps = np.minimum(np.abs(np.diff(self.forks))[:, 0], lengths)
        short = (self.degrees > 2).all(axis=1) & (self.nodes[:, 0] != self.nodes[:, 1])
        short &= (gaps < ONE_FORK * radii) & (lengths < LONGEST_CROSSING * radii)
        shape = (self.nodes.max(initial=0) + 1,) * 2
        nearest = np.full(shape[0], np.inf)
        np.minimum.at(nearest, self.nodes[short], gaps[short, None])
        short &= gaps <= nearest[self.nodes].min(axis=1)
        links = sparse.coo_array((short[short], self.nodes[short].T), shape)
        _, merged = connected_components(links, directed=False)
        return replace(self, ends=self.ends[~short], nodes=merged[self.nodes[~short]])


def _along(branches: _Branches, cuts: Polygons) -> Centrelines:
    """Return the centrelines that follow branches of the medial axis."""
    owner, free = branches.along.owner[branches.ends[:, 0]], branches.degrees == 1
    ends, zones = branches.forks.copy(), branches.zones
    # Where strands part at a sharp angle, the fork lies some way up their common stem.
    ahead = ((branches.inside(zones) - ends) * _unit(branches.aims(zones)).conj()).real
    depths = branches.within(zones + (branches.degrees > 2) * (ahead + branches.radii).clip(0))
    tips, holder = np.zeros_like(free), np.column_stack([owner, owner])[free]
    starts, aims = branches.inside(depths)[free], _unit(branches.aims(depths))[free]
    ends[free], tips[free] = _run_on(
        starts, aims, branches.radii[free], branches.polygons[holder], cuts[holder]
    )
    tips &= ~branches.along.at_cut[branches.ends]

    low, high = (branches.arcs[branches.ends] + INWARD * depths).T
    counts = np.ceil((high - low) / STRETCH).astype(np.intp).clip(1) + 3  # with the two ends
    branch, firsts = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts
    shares = (np.arange(len(branch)) - firsts[branch] - 1) / (counts - 3)[branch]
    arcs = low[branch] + shares.clip(0, 1) * (high - low)[branch]
    points = branches.at(arcs, branches.along.centres).astype(complex)
    widths = 2 * branches.at(arcs, branches.along.radii)
    outer = np.column_stack([firsts, firsts + counts - 1])
    own = widths[np.lexsort([widths, branch])][firsts + (counts - 1) // 2]
    points[outer] = ends
    widths[outer] = widths[outer + INWARD] = np.where(free, widths[outer], own[:, None])

    counted, lengths = np.diff(branch) == 0, np.abs(np.diff(points))
    lengths[(outer - [0, 1])[tips]] -= widths[outer[tips]] / 2  # the cap has no width of its own
    _, forks = np.unique(branches.nodes[branches.degrees > 2], return_index=True)
    return Centrelines(
        _lines(points, branch),
        owner,
        tips.sum(axis=1),
        (widths[1:] + widths[:-1])[counted] / 2,
        lengths[counted].clip(0),
        branch[1:][counted],
        np.column_stack([owner, owner])[branches.degrees > 2][forks],
    )


def _through(
    discs: Discs, owner: Ints, polygons: Polygons, cuts: Polygons, long_axes: Points
) -> Centrelines:
    """Return straight centrelines through the centres of these polygons' largest discs."""
    centres = shapely.get_coordinates(shapely.point_on_surface(polygons)) @ [1, 1j]
    radii = shapely.area(polygons) / shapely.length(polygons)  # for a sliver that holds no disc
    order = np.argsort(discs.radii)
    centres[discs.owner[order]], radii[discs.owner[order]] = (
        discs.centres[order],
        discs.radii[order],
    )
    both, branch = owner.repeat(2), np.arange(len(owner))
    aims = np.outer(long_axes[owner], INWARD).ravel()
    ends, tips = _run_on(centres[both], aims, radii[both], polygons[both], cuts[both])
    lines, widths = _lines(ends, branch.repeat(2)), 2 * radii[owner]
    between_caps = np.maximum(shapely.length(lines) - widths, 0)
    tips_of_each = tips.reshape(-1, 2).sum(axis=1)
    return Centrelines(lines, owner, tips_of_each, widths, between_caps, branch, owner[:0])


def _run_on(
    starts: Points, aims: Points, radii: Floats, polygons: Polygons, cuts: Polygons
) -> tuple[Points, Bools]:
    """Return where rays leave their polygons, and whether that is at a true edge."""
    ends, steps = starts.astype(complex), aims * radii.clip(0.1) / 2
    going = np.flatnonzero(aims)
    while len(going):
        going = going[contains(polygons[going], ends[going] + steps[going])]
        ends[going] += steps[going]
    for _ in range(HALVINGS):
        steps = steps / 2
        ends += steps * contains(polygons, ends + steps)
    near = ON_CUT + np.abs(steps)
    return ends, ~shapely.dwithin(cuts, shapely.points(ends.real, ends.imag), near)


def _unit(vectors: Points) -> Points:
    return np.asarray(np.exp(1j * np.angle(vectors)))


def _lines(points: Points, branch: Ints) -> Polygons:
    lines = np.empty(branch.max(initial=-1) + 1, object)
    shapely.linestrings(points.real, points.imag, indices=branch, out=lines)
    return lines
