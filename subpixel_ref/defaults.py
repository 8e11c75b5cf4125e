"""The defaults that the library uses and `--help` shows. It imports nothing, so help is quick."""

ENGINE = "vectorised"
ENGINES = (ENGINE, "plain")
SEED = 0
POLARITIES = ("bright", "dark")

# `restore`: the schedule of GJ97 §3.6.1.
SWEEPS = 50
START_TEMPERATURE = 5.0
END_TEMPERATURE = 0.1

# `reroute`. On trial scenes, longer or hotter schedules gained under 1% more energy.
REROUTE_SWEEPS = 250
REROUTE_START_TEMPERATURE = 1.0
REROUTE_END_TEMPERATURE = 0.01

# `sample`.
DRAWS = 500
WARMUP = 100
CHAINS = 4

# `superresolve` and `mean_field`.
SCALE = 2

# `superresolve`: the kinds of motion, from the simplest, and the name that leaves the choice to it.
MOTIONS = ("shift", "affine", "perspective", "local")
AUTO = "auto"

# `mean_field`: the constants of NA, and our test for a steady state (decision M9).
C = 0.001
LAMBDA = 0.0001
T_INITIAL = 150.0
COOLING = 0.95
T_MIN = 0.01
SWEEPS_PER_TEMPERATURE = 1
TOLERANCE = 1e-4
SHIFT_RANGE = 1.5
SHIFT_STEP = 1 / 64

# `measure_files`: the exports that are written unasked, and the others.
EXPORTS = ("geojson", "overlay")
EXTRA_EXPORTS = ("rois", "svg", "labels", "napari")

# `measure_files`: the choices of a transfer curve to undo.
CURVES = (AUTO, "srgb", "none")

# `verify`: the runs of the reference with which an energy is compared.
REFERENCE_RUNS = 3

# `conform`.
TIMEOUT = 60.0  # seconds for one reply
