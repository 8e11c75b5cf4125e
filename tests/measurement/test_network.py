"""The network's arithmetic, and the step from its maps to objects."""

import numpy as np
from pytest import approx
from scipy import ndimage

from subpixel_ref.measurement.find import network
from subpixel_ref.measurement.find.instances import candidates
from tests.measurement.records import cover, noisy, scattered


def test_a_layer_is_a_correlation_with_zeros_past_the_frame():
    x = np.random.default_rng(0).normal(size=(4, 9, 14)).astype(np.float32)
    with np.load(network.WEIGHTS) as stored:
        kernels, biases = stored["enter0"].astype(float), stored["enter0_bias"]
    expected = [
        bias + sum(map(lambda a, k: ndimage.correlate(a, k, mode="constant"), x, kernel))
        for kernel, bias in zip(kernels.reshape(-1, 4, 3, 3), biases, strict=True)
    ]
    assert network._layer("enter0", x) == approx(np.maximum(expected, 0), abs=1e-4)


def test_tiles_do_not_show(monkeypatch):
    record, used = noisy(cover(scattered(2, 9, 30), (70, 290)), 0.05), np.ones((70, 290), bool)
    channels = network.inputs(*network.standardised(record, used, 0.05), used)
    whole = network.predict(channels)
    monkeypatch.setattr(network, "TILE", 4)
    assert network.predict(channels).inside == approx(whole.inside, abs=0.02)
    assert whole.inside.shape == (140, 580) and whole.inside.max() > 0.9


def test_two_cores_are_two_objects_only_with_a_contact_between_them():
    inside, core, contact = np.zeros((3, 20, 40), np.float32)
    inside[4:16, 4:36] = core[7:13, 7:17] = core[7:13, 23:33] = 1
    maps = network.Maps(inside, core, contact, None, None)
    assert candidates(maps, split=True).max() == 1
    contact[4:16, 18:22] = 1
    assert candidates(maps, split=True).max() == 2
    assert candidates(maps, split=False).max() == 1
