"""Run the plain engines and the exact checks where only numpy and mpmath are installed."""

from importlib.util import find_spec

import numpy as np

import subpixel_ref as sr
from subpixel_ref.exact import values
from subpixel_ref.reference.examples import EXAMPLE_3

assert find_spec("scipy") is None and find_spec("shapely") is None

result = sr.restore(EXAMPLE_3.record(), sweeps=5, engine="plain")
problem = sr.Problem(result.record.tolist(), result.model)
truth = values.enclose_energy(result.image, problem)
assert result.energy in truth.widened(values.rounding_bound(result.image, problem))
assert len(result.__geo_interface__["coordinates"]) == 2

small = sr.restore([[0.2, 0.9]], foreground=1, background=0, noise_sd=0.3, engine="plain")
assert sr.reroute(small, sweeps=5, engine="plain").energy <= small.energy
assert "R-hat" in sr.sample(small, draws=10, warmup=0, engine="plain").summary()

frames = np.random.default_rng(0).integers(0, 256, (2, 3, 4))
assert sr.mean_field(frames, scale=2, cooling=0.5, engine="plain").image.shape == (6, 8)
print("The plain engines run on numpy and mpmath alone.")
