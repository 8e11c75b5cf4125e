"""An outline gives back the energy and the slopes of the image that it was drawn from."""

import numpy as np
import pytest
import shapely

import subpixel_ref as sr
from subpixel_ref.conformance.grading.outlines import Outline, rings_of
from subpixel_ref.conformance.precision import rounding_error
from subpixel_ref.conformance.scans import BackwardScan, InterleavedScan
from subpixel_ref.stages import gibbs
from subpixel_ref.stages.slide import slide
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem

MODEL = sr.Model(foreground=-1, background=2, noise_sd=0.7, beta=3, kernel=[[0.1, 0.6, 0.3]])
PLAIN = sr.Model(foreground=1, background=0, noise_sd=0.2, beta=2)
BLANK = ArrayProblem(np.zeros((4, 5)), PLAIN)


def random_image(seed):
    random = np.random.default_rng(seed)
    record = random.uniform(-1, 2, (5, 6))
    start = sr.Omega1Image((15 * random.integers(0, 2, (5, 8))).tolist())
    route = sr.run_stage(3, start, record, MODEL).image
    thetas = random.uniform(0.01, 0.99, len(route.thetas))
    return record, sr.OmegaImage(route.states, thetas, margin=route.margin)


@pytest.mark.parametrize("seed", range(4))
def test_the_energy_and_each_vertex_are_the_plain_engines(seed):
    record, x = random_image(seed)
    problem = sr.Problem(record.tolist(), MODEL)
    outline = Outline(rings_of(x), ArrayProblem(record, MODEL))
    assert outline.energy == pytest.approx(sr.energy(x, problem))
    path = outline.vertices().path
    wanted = {theta: slide(x, i, problem).rise(0.3) for i, theta in enumerate(x.thetas)}
    assert sorted(path.theta) == pytest.approx(sorted(wanted))
    assert path.rise(0.3)[path.theta.argsort()] == pytest.approx(
        [wanted[t] for t in sorted(wanted)]
    )


def by_pixel(x):
    boxes = [shapely.box(c - 1, r, c, r + 1) for r, c in x.sites]
    pieces = shapely.get_parts(shapely.intersection(shapely.geometry.shape(x), boxes))
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(pieces)]


FORMS = {
    "open and reversed": lambda x: [ring[:0:-1] for ring in rings_of(x)],
    "points repeated": lambda x: [ring.repeat(2, axis=0) for ring in rings_of(x)],
    "points added": lambda x: [
        shapely.get_coordinates(shapely.segmentize(shapely.LineString(ring), 0.3))
        for ring in rings_of(x)
    ],
    "a polygon for each pixel": by_pixel,
    "a sliver": lambda x: [*rings_of(x), np.array([[1, 1], [3, 1], [2, 1 + 1e-9]])],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_an_outline_does_not_matter(form):
    record, x = random_image(0)
    rings = [ring.round(6) for ring in FORMS[form](x)]
    wanted = sr.energy(x, sr.Problem(record.tolist(), MODEL))
    assert Outline(rings, ArrayProblem(record, MODEL)).energy == pytest.approx(wanted, abs=1e-3)


def test_a_straight_run_may_leave_out_its_vertices():
    outline = Outline([np.array([[0, 0], [5, 0], [5, 2.9], [0, 0.4]])], BLANK)
    assert len(outline.vertices().path.theta) == 8


@pytest.mark.parametrize(
    ("ring", "rule"),
    [
        ([[1, 1], [5.1, 1], [5, 2]], "within-scene"),
        ([[0.5, 1], [1.3, 0.4], [1.5, 1], [1, 1.5]], "edge-in-pixel"),
        ([[1.2, 1.2], [1.8, 1.2], [1.5, 1.7]], "edge-in-pixel"),
        ([[0, 1.3], [5, 1.3], [5, 1.6], [0, 1.6]], "one-edge"),
    ],
)
def test_an_outline_outside_omega_names_the_rule(ring, rule):
    with pytest.raises(sr.InvariantError) as caught:
        Outline([np.array(ring, float)], BLANK)
    assert caught.value.rule == rule


@pytest.mark.parametrize(("form", "error"), [(".6f", 5e-7), (".4f", 5e-5), ("g", 5e-5), ("", 0)])
def test_printed_precision_is_recognised(form, error):
    values = [float(format(value, form)) for value in (100 / 3, 2 / 7, 1 / 7000)]
    assert rounding_error(values) == pytest.approx(error)


def test_the_backward_scan_is_the_plain_sweep_in_reverse():
    record, _ = random_image(1)
    engine, problem = BackwardScan(record, MODEL, seed=3), sr.Problem(record.tolist(), MODEL)
    start = engine.threshold()
    x = start.objects()
    for n, site in enumerate(reversed(x.sites)):
        x = gibbs.update(x, site, 2.0, uniform(3, 1, 1, n), problem)
    [(end, energy)] = engine.sweeps(1, start, [2.0])
    assert (end.objects(), energy) == (x, pytest.approx(sr.energy(x, problem)))


@pytest.mark.parametrize("scan", [BackwardScan, InterleavedScan])
def test_another_scan_keeps_true_energies_and_ends_at_a_local_optimum(scan):
    record, _ = random_image(2)
    engine, problem = scan(record, MODEL, seed=3), sr.Problem(record.tolist(), MODEL)
    *_, (x, energy) = engine.sweeps(2, engine.threshold(), [5.0, 3.0])
    assert energy == pytest.approx(sr.energy(x.objects(), problem))
    finished = engine.finish(2, x).objects()
    assert gibbs.finish(finished, problem) == finished != x.objects()
