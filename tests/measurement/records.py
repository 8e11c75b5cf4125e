"""Records of known shapes, rendered by code that shares nothing with the package."""

import numpy as np
import shapely
from shapely import affinity

from tests.measurement.scenes import render

BLUR = 0.87


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, 128)


def ellipse(x, y, a, b, angle):
    """The angle is anticlockwise as the image is seen, where y points down."""
    return affinity.rotate(affinity.scale(disc(x, y, 1), a, b), -angle)


def noisy(clean, noise_sd=0.01, seed=0):
    return clean + np.random.default_rng(seed).normal(0, noise_sd, clean.shape)


def record_of(geometry, shape, blur_sd=BLUR, noise_sd=0.01, seed=0):
    return noisy(render(geometry, shape, blur_sd), noise_sd, seed)


def rod(x, y, length, width, degrees):
    half = (length - width) / 2
    axis = shapely.LineString([(x - half, y), (x + half, y)])
    return affinity.rotate(axis, degrees).buffer(width / 2, 32)


def cover(shapes, shape, blur_sd=BLUR):
    return render(shapely.union_all(shapes), shape, blur_sd)


def scattered(rows, cols, pitch, seed=0):
    """Return discs of radius 5 to 8, near the points of a square grid."""
    rng = np.random.default_rng(seed)
    centres = pitch * (np.indices((cols, rows)).reshape(2, -1).T + 0.65)
    return [disc(*(centre + rng.uniform(-3, 3, 2)), rng.uniform(5, 8)) for centre in centres]


def tissue(sites, radius):
    """Return round cells that are flattened where they meet."""
    points = shapely.points(sites)
    parts = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), ordered=True))
    return list(shapely.intersection(parts, shapely.buffer(points, radius, quad_segs=32)))


def label_image(shapes, numbers, shape):
    y, x = np.indices(shape) + 0.5
    return np.max(
        [n * shapely.contains_xy(s, x, y) for n, s in zip(numbers, shapes, strict=True)], axis=0
    )


def assert_finds(result, truth, within, spare=0):
    """Each true shape is one object, with its area and an error bar that is honest and of use."""
    assert 0 <= len(result.objects) - len(truth) <= spare
    for shape in truth:
        found = max(result.objects, key=lambda o: (o.polygon & shape).area)
        error = abs(found.area - shape.area)
        assert error < within * shape.area
        assert error < max(4 * found.area_sd, 0.01 * shape.area)
        assert found.area_sd < within * shape.area


def assert_tiles(result):
    """The objects are valid, never overlap, and have the same vertices wherever they touch."""
    polygons = [o.polygon for o in result.objects]
    union = shapely.geometry.shape(result)
    assert shapely.is_valid(polygons).all() and union.is_valid
    assert abs(union.area - sum(shapely.area(polygons))) < 1e-9 * union.area
