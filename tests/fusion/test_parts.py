"""The operators, each against a plainer statement of what it computes."""

import numpy as np
import pytest
from scipy import ndimage

from subpixel_ref.fusion.register import likelihood
from subpixel_ref.fusion.register.patches import Patches
from subpixel_ref.fusion.register.spectrum import Spectrum
from subpixel_ref.fusion.solve.camera import Camera
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.vectorised.mean_field.sensor import observe

SHIFTS = np.array([[0, 0], [0.3, -0.45], [-0.5, 0.11]])


@pytest.mark.parametrize("blur_sd", [0, 0.6])
def test_the_camera_is_the_papers_sensor_behind_a_lens(blur_sd):
    rng, camera = np.random.default_rng(0), Camera((5, 7), SHIFTS, 3, blur_sd)
    image = rng.random((3 * (5 + 2 * camera.pad), 3 * (7 + 2 * camera.pad)), np.float32)
    seen = ndimage.gaussian_filter(image.astype(float), 3 * blur_sd)
    wanted = observe(seen, SHIFTS, 3, 3 * camera.pad)
    np.testing.assert_allclose(camera.observe(image), wanted, atol=1e-4)
    frames = rng.random((3, 5, 7), np.float32)
    assert np.vdot(camera.spread(frames), image) == pytest.approx(np.vdot(frames, wanted), rel=1e-4)


def test_the_prior_charges_for_slopes_along_an_edge_and_not_across_it():
    y, x = np.indices((20, 24), np.float32)
    across, along = (0.6 * y + 0.8 * x).ravel(), (0.8 * y - 0.6 * x).ravel()
    flat, steep = (Prior(1, 1).matrix(k * across.reshape(y.shape), cells=4) for k in (0, 10))
    blocks = 19 * 23
    assert across @ flat @ across == pytest.approx(blocks, rel=1e-3)
    assert along @ steep @ along == pytest.approx(blocks, rel=1e-2)
    assert across @ steep @ across == pytest.approx(blocks * (1 + 40**2) ** -0.91, rel=0.05)
    np.testing.assert_allclose(steep.toarray(), steep.toarray().T)
    assert np.linalg.eigvalsh(steep.toarray()).min() > -1e-5


def test_the_likelihoods_gradient_matches_differences(monkeypatch):
    pixels = np.random.default_rng(0).normal(size=(1, 3, 10, 12))
    # The taper follows the shifts between steps, and is no part of the gradient.
    monkeypatch.setattr(Patches, "_fade", lambda self, size, shifts: np.ones((len(shifts), size)))
    patches = Patches(np.arange(3), SHIFTS, pixels)
    spectrum = Spectrum(patches.frequencies)
    unknowns = np.array([0.5, 2, 0.02, -1, *SHIFTS.T.ravel()])

    def cost(point):
        return likelihood._Model(point, spectrum, patches).cost

    differences = [(cost(unknowns + h) - cost(unknowns - h)) / 2e-6 for h in 1e-6 * np.eye(10)]
    slope, _ = likelihood._Model(unknowns, spectrum, patches).derivatives()
    np.testing.assert_allclose(slope, differences, rtol=1e-4)
