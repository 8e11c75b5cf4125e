"""Other ways to outline a record whose background is 0 and foreground 1.

For each condition, `BEST_LIBRARY` holds the winner among marching squares on the record, on three
deconvolutions and on two denoisings, three active contours and OpenCV's contours. Each was told the
levels and the blur, tuned on seeds 0 and 1, and given speck removal and a smoothing that does not
shrink. `STRONGEST` is a phase-field deconvolution, which no library offers.
"""

from collections.abc import Callable
from functools import partial

import cv2
import diplib
import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.special import ndtr
from shapely import Geometry, MultiPolygon, Polygon
from skimage.measure import find_contours

from tests.measurement.scenes import Array

Peer = Callable[[Array], Geometry]


def marching_squares(record: Array) -> Geometry:
    return _traced(record, zoom=1, level=0.5, smooth=0, speck=0)


def opencv(record: Array, sigma: float, level: float, smooth: float) -> Geometry:
    """findContours after an 8x Lanczos enlargement, moved out by its half-cell inset."""
    blurred = cv2.GaussianBlur(record, (0, 0), sigma)
    fine = cv2.resize(blurred, None, fx=8, fy=8, interpolation=cv2.INTER_LANCZOS4)
    found, _ = cv2.findContours(np.uint8(fine > level), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return _nested([(c[:, 0] + 0.5) / 8 for c in found], smooth).buffer(0.45 / 8, quad_segs=1)


def diplib_ictm(
    record: Array, blur_sd: float, weight: float, level: float, smooth: float
) -> Geometry:
    """DIPlib's non-negative Tikhonov-Miller deconvolution, enlarged and traced."""
    half = int(np.ceil(3.5 * blur_sd)) + 1
    line = np.diff(ndtr(np.arange(-half - 0.5, half + 1) / blur_sd))
    diplib.SetNumberOfThreads(1)
    psf = np.outer(line, line) / line.sum() ** 2
    sharp = diplib.IterativeConstrainedTikhonovMiller(record, psf, weight, 1e-12, 90)
    return _traced(_enlarged(np.asarray(sharp, float), 2), 2, level, smooth)


def phase_field(
    record: Array, blur_sd: float, weight: float, knee: float, well: float, smooth: float
) -> Geometry:
    """Accelerated projected descent, over 0 <= u <= 1 on a grid three times finer, of

    |sensor(u) - record|² / 2 + weight * integral(hypot(knee, |grad u|) + well u (1 - u)).
    """
    zoom, iterations = 3, 150
    down, across = (_sensor(n, zoom, blur_sd) for n in record.shape)
    up, back = down.T * zoom, across.T * zoom
    data = record.astype(np.float32)
    step = 1 / (1 + 8 * zoom**2 * weight / knee)
    u = ahead = np.clip(_enlarged(record, zoom), 0, 1).astype(np.float32)
    gx, gy = np.zeros_like(u), np.zeros_like(u)
    for k in range(iterations):
        slope = up @ (back @ (across @ (down @ ahead).T - data.T)).T
        gx[:, :-1], gy[:-1] = np.diff(ahead, axis=1), np.diff(ahead, axis=0)
        scale = weight * zoom / np.sqrt(gx * gx + gy * gy + (knee / zoom) ** 2)
        gx *= scale
        gy *= scale
        slope -= gx + gy
        slope[:, 1:] += gx[:, :-1]
        slope[1:] += gy[:-1]
        slope += weight * well * min(1, 2 * k / iterations) * (1 - 2 * ahead)
        new = np.clip(ahead - step * slope, 0, 1)
        u, ahead = new, new + k / (k + 3) * (new - u)
    return _traced(ndimage.gaussian_filter(u, 0.25 * zoom), zoom, 0.49, smooth)


def _sensor(n: int, zoom: int, blur_sd: float) -> sparse.csr_array:
    """Weights from a line of n * zoom cells to n blurred pixels."""
    edges = np.arange(n + 1)[:, None] - (np.arange(n * zoom) + 0.5) / zoom
    weights = np.diff(ndtr(edges / max(blur_sd, 1e-3)), axis=0) / zoom
    return sparse.csr_array(np.where(weights > 2e-5, weights, 0).astype(np.float32))


def _enlarged(image: Array, zoom: int) -> Array:
    return ndimage.zoom(image, zoom, mode="reflect", grid_mode=True)


def _traced(field: Array, zoom: int, level: float, smooth: float, speck: float = 2) -> Geometry:
    padded = np.pad(field, 1, constant_values=min(0, level - 0.5))
    return _nested([(c[:, ::-1] - 0.5) / zoom for c in find_contours(padded, level)], smooth, speck)


def _nested(rings: list[Array], smooth: float, speck: float = 2) -> Geometry:
    """Nest rings into polygons with holes, by the even-odd rule."""
    loops = [p for p in (Polygon(r) for r in rings if len(r) > 3) if p.area > speck]
    if not loops:
        return MultiPolygon()
    firsts = shapely.get_point(shapely.get_exterior_ring(loops), 0)
    outer, inner = shapely.STRtree(firsts).query(loops, predicate="contains")
    depth = np.bincount(inner, minlength=len(loops))
    curves = [_smoothed(shapely.get_coordinates(loop), smooth) for loop in loops]
    holes = {i: [] for i in np.flatnonzero(depth % 2 == 0)}
    for i, j in zip(outer, inner, strict=True):
        if i in holes and depth[j] == depth[i] + 1:
            holes[i].append(curves[j])
    region = MultiPolygon([Polygon(curves[i], inside) for i, inside in holes.items()])
    if region.is_valid:
        return region
    return shapely.make_valid(region, method="structure", keep_collapsed=False)


def _smoothed(ring: Array, scale: float) -> Array:
    """Low-pass a closed curve at `scale` px of arc, with a flat pass band."""
    if not scale:
        return ring
    z = ring @ [1, 1j]
    arc = np.r_[0, np.cumsum(np.abs(np.diff(z)))]
    n = max(16, int(3 * arc[-1]))
    z = np.interp(np.linspace(0, arc[-1], n, endpoint=False), arc, z)
    cutoff = max(1 / scale, 2.5 * 2 * np.pi / arc[-1])  # small loops keep their ellipse
    omega = 2 * np.pi * np.fft.fftfreq(n, arc[-1] / n)
    z = np.fft.ifft(np.fft.fft(z) / (1 + (omega / cutoff) ** 6))
    return np.column_stack([z.real, z.imag])


BEST_LIBRARY: dict[str, Peer] = {
    "sharp": partial(opencv, sigma=0.35, level=0.49, smooth=0.8),
    "microscope": partial(diplib_ictm, blur_sd=0.8, weight=0.0073, level=0.45, smooth=0.45),
    "dim": partial(diplib_ictm, blur_sd=0.8, weight=0.2, level=0.46, smooth=1.0),
    "defocused": partial(diplib_ictm, blur_sd=1.5, weight=0.0073, level=0.42, smooth=1.0),
}
STRONGEST: dict[str, Peer] = {
    "sharp": partial(phase_field, blur_sd=0, weight=0.026, knee=3, well=1.6, smooth=0.8),
    "microscope": partial(phase_field, blur_sd=0.8, weight=0.013, knee=3, well=1.6, smooth=0),
    "dim": partial(phase_field, blur_sd=0.8, weight=0.051, knee=5, well=1.6, smooth=1.0),
    "defocused": partial(phase_field, blur_sd=1.5, weight=0.051, knee=5, well=0.81, smooth=0),
}
