"""The operators, each against a plainer statement of what it computes."""

import numpy as np
import pytest
from scipy import ndimage

from subpixel_ref.fusion.solve.camera import Camera, Scene, padding
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import Motion, inside, sample, translation
from subpixel_ref.vectorised.mean_field.sensor import observe

SHIFTS = np.array([[0, 0], [0.3, -0.45], [-0.5, 0.11]])


@pytest.mark.parametrize(
    ("cells", "blur_sd", "defocus", "within"),
    [(3, 0, (0, 0, 0), 1e-5), (4, 0.6, (0, 0, 0), 1e-3), (4, 0.3, (0, 0.35, 0.2), 6e-3)],
)
def test_the_camera_is_the_papers_sensor_behind_a_lens(cells, blur_sd, defocus, within):
    rng, pad, whole = np.random.default_rng(0), padding(blur_sd), np.ones((3, 5, 7), np.float32)
    image = rng.random((cells * (5 + 2 * pad), cells * (7 + 2 * pad)), np.float32)
    motions = [Motion(translation(dx, dy)) for dy, dx in SHIFTS]
    stack = Stack(whole, whole, whole[0], motions, np.square(defocus))
    camera = Camera(
        stack.samples(slice(0, 5), slice(0, 7)), stack.optics, blur_sd, cells, image.shape
    )
    seen = camera.observe(image).reshape(3, 5, 7)
    for i, sd in enumerate(np.hypot(blur_sd, defocus)):
        blurred = ndimage.gaussian_filter(image.astype(float), cells * sd)
        wanted = observe(blurred, SHIFTS[[i]], cells, cells * pad)[0]
        (direct,) = Scene(image, cells, pad).seen(
            motions[i].places((5, 7)), 1, sd**2, np.zeros((1, 2))
        )
        for frame in seen[i], direct:
            np.testing.assert_allclose(frame[1:-1, 1:-1], wanted[1:-1, 1:-1], atol=within)
    values = rng.random(seen.size, np.float32)
    assert np.vdot(camera.spread(values), image) == pytest.approx(np.vdot(values, seen), rel=1e-4)


@pytest.mark.parametrize("cells", [3, 4])
def test_a_zoomed_frame_averages_over_its_own_pixels(cells):
    zooms, ones = np.array([1, 1.05**4, 1.05**-3]), np.ones((3, 6, 8), np.float32)
    stack = Stack(ones, ones, ones[0], [Motion(np.diag([z, z, 1])) for z in zooms], np.zeros(3))
    samples = stack.samples(slice(0, 6), slice(0, 8))
    y, x = (np.indices((8 * cells, 10 * cells), np.float32) + 0.5) / cells - 1
    camera = Camera(samples, stack.optics, 0, cells, x.shape)
    seen = camera.observe(np.cos(2 * x + y))
    for i, zoom in enumerate(zooms):
        mine = (samples.frame == i) & inside((samples.x, samples.y), (6, 8), 0.5)
        wave = np.cos(2 * samples.x + samples.y)[mine]
        passed = np.sinc(zoom / np.pi) * np.sinc(zoom / 2 / np.pi)
        assert seen[mine] @ wave / (wave @ wave) == pytest.approx(passed, abs=0.03)
    values = np.random.default_rng(0).random(seen.size, np.float32)
    assert np.vdot(camera.spread(values), x) == pytest.approx(values @ camera.observe(x), rel=1e-4)


def test_a_motion_and_its_inverse_cancel():
    warp = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(8, 9, 2)), (2, 2, 0))
    matrix = np.array([[0.99, 0.05, 3], [-0.04, 1.02, -2], [4e-4, -3e-4, 1]])
    motion = Motion(matrix, warp.astype(np.float32), block=4)
    back = motion.backward(motion.places((32, 36)))
    np.testing.assert_allclose(back, Motion().places((32, 36)), atol=0.03)


@pytest.mark.parametrize("width", [50, 40_000])
def test_an_image_of_any_width_is_read_between_its_pixels(width):
    ramp = np.arange(width, dtype=np.float32) + np.float32([[0], [100]])
    points = np.float32([[7.51, 20.5]]), np.float32([[0.5, 1.25]])
    np.testing.assert_allclose(sample(ramp, points), [[7.01, 95]], atol=1e-4)


def test_the_prior_charges_for_slopes_along_an_edge_and_not_across_it():
    y, x = np.indices((20, 24), np.float32)
    across, along = (0.6 * y + 0.8 * x).ravel(), (0.8 * y - 0.6 * x).ravel()
    flat, steep = (Prior(1, 1).matrix(k * across.reshape(y.shape), 4, 0 * y) for k in (0, 10))
    blocks = 19 * 23
    assert across @ flat @ across == pytest.approx(blocks, rel=1e-3)
    assert along @ steep @ along == pytest.approx(blocks, rel=1e-2)
    assert 0 < across @ steep @ across < blocks / 100
    np.testing.assert_allclose(steep.toarray(), steep.toarray().T)
    assert np.linalg.eigvalsh(steep.toarray()).min() > -1e-5
