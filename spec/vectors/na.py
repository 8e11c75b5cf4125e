"""The levels of Numnonda & Andrews. The method draws nothing, so there is no distribution level."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from spec.vectors.making import PLAIN, Level, bound, numbers
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import Json
from subpixel_ref.exact.precision import DIGITS
from subpixel_ref.multiframe.energy import WHITE

GREY, SHIFT = 1e-6, 1e-8  # the tolerances of a mean, in grey levels and in frame pixels

SHIFTS = [[0.05, -0.1], [0.4, 0.15], [-0.3, 0.45]]
CANDIDATES = [j / 8 for j in range(-4, 5)]


def cases() -> Iterator[Case]:
    yield from _model()
    yield from _steps()
    yield from _replays()
    yield from _outcomes()


def _exactly(op: str, inputs: Json) -> Json:
    """Return the output in rational arithmetic, and in mpmath's where exp or erfc is needed."""

    def rational(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(rational, value))
        return Fraction(value) if isinstance(value, float) else value

    with mpmath.workdps(DIGITS):
        output: Json = getattr(PLAIN, op)(**{name: rational(inputs[name]) for name in inputs})
    return output


def _burst(scale: int = 2, pad: int = 1, c: float = 0.001, lambda_: float = 0.05) -> dict[str, Any]:
    """Return three noisy 2x3 frames of a random scene, a rough guess at it, and the shifts."""
    shape = 2 * scale + 2 * pad, 3 * scale + 2 * pad
    scene = numbers(11, shape, 10, 245, 0)
    clean = [PLAIN.observe(scale, pad, scene, shift)["frame"] for shift in SHIFTS]
    frames = (clean + np.array(numbers(12, (3, 2, 3), -3, 3))).round().tolist()
    guess = (scene + np.array(numbers(13, shape, -9, 9, 0))).tolist()
    constants = {"scale": scale, "pad": pad, "c": c, "lambda_": lambda_}
    return {"frames": frames, **constants, "image": guess, "shifts": SHIFTS}


def _lone(grey: float, level: float, tall: bool = False) -> dict[str, Any]:
    """Return a frame of two pixels over a flat image. Pixel (2, 2) is best at 4 grey − 3 level."""
    frame, image = np.full((1, 2), float(grey)), np.full((4, 6), float(level))
    frame, image = (frame.T, image.T) if tall else (frame, image)
    constants = {"scale": 2, "pad": 1, "c": 0.001, "lambda_": 0.0, "shifts": [[0.0, 0.0]]}
    return {"frames": [frame.tolist()], **constants, "image": image.tolist()}


def _model() -> Iterator[Case]:
    case = Level("na/model").case
    for name, scale, pad, shift, basis, slip in [
        ("aligned", 2, 0, [0.0, 0.0], "paper", "a sum for a mean over the frame pixel"),
        (
            "shifted",
            2,
            1,
            [0.125, -0.3],
            "convention",
            "the shift's sign, or (dx, dy) for (dy, dx)",
        ),
        ("scale-3", 3, 4, [-1.2, 0.7], "convention", "shift or pad in the wrong pixels"),
        ("at-the-pad", 2, 1, [0.5, -0.5], "convention", "reading beyond the padded image"),
    ]:
        scene = numbers(10, (2 * scale + 2 * pad, 3 * scale + 2 * pad), 0, WHITE, 0)
        inputs = {"scale": scale, "pad": pad, "image": scene, "shift": shift}
        about, expected = ("NA (1), (2)", basis, slip), _exactly("observe", inputs)
        yield case(f"observe-{name}", about, "observe", inputs, {"frame": bound(WHITE)}, expected)
    inputs = {"scale": 2, "pad": 1, "image": numbers(10, (10, 4), 0, WHITE, 0), "shift": [0.3, 0.1]}
    about = ("NA (1), (2)", "convention", "the image's width taken for its height")
    expected = _exactly("observe", inputs)
    yield case("observe-tall", about, "observe", inputs, {"frame": bound(WHITE)}, expected)
    for name, inputs, basis, slip in [
        ("misfit", _burst(lambda_=0.0), "paper", "c left out, or a factor 1/2"),
        ("roughness", _burst(), "convention", "each pair of neighbours once, or eight neighbours"),
    ]:
        tolerance = {"energy": bound(inputs["c"] * WHITE**2 * np.size(inputs["frames"]))}
        about, expected = ("NA (6)", basis, slip), _exactly("burst_energy", inputs)
        yield case(f"energy-{name}", about, "burst_energy", inputs, tolerance, expected)


def _steps() -> Iterator[Case]:
    case = Level("na/step").case
    inputs: Json = {"t_initial": 150.0, "cooling": 0.6, "t_min": 0.01}
    about = ("NA, experimental results", "paper", "T_0 left out, or a temperature below T_min")
    expected = _exactly("cooling", inputs)
    yield case("cooling", about, "cooling", inputs, {"temperatures": bound(150)}, expected)
    inputs = {"t_initial": 2.0, "cooling": 0.5, "t_min": 0.25}
    about = ("NA, the algorithm", "convention", "a last sweep at T_min itself")
    yield case("cooling-to-the-end", about, "cooling", inputs, {"temperatures": bound(2)})

    bare = _burst(lambda_=0.0)
    black, white = ({**bare, "frames": np.full((3, 2, 3), y).tolist()} for y in (0.0, 255.0))
    for name, burst, pixel, temperature, basis, slip in [
        ("data", bare, [2, 3], 0.01, "convention", "(10) as printed, which ignores the data"),
        ("neighbours", _burst(), [3, 4], 0.01, "convention", "each neighbour once, as in (10)"),
        ("corner", _burst(), [0, 0], 0.01, "convention", "neighbours beyond the padded image"),
        ("hot", bare, [1, 2], 5.0, "paper", "the mode, or a clipped mean, for the mean"),
        ("black-tail", black, [2, 3], 0.01, "paper", "0 / 0 far below the range"),
        ("white-tail", white, [2, 3], 0.01, "paper", "0 / 0 far above the range"),
        (
            "scale-3",
            _burst(3, 2, lambda_=0.0),
            [4, 7],
            0.05,
            "paper",
            "a frame pixel missed in (10)",
        ),
        ("unseen", _lone(90, 60), [0, 5], 1.0, "convention", "0 / 0 where no frame sees a pixel"),
        ("unseen-tall", _lone(90, 60, tall=True), [5, 0], 1.0, "convention", "rows for columns"),
        ("above-white", _lone(100, 16), [2, 2], 0.02, "paper", "two values of erfc that cancel"),
        ("erfc-underflows", _lone(0, 9), [2, 2], 5.5e-5, "paper", "erfc used where it underflows"),
        ("deep-tail", _lone(0, 2), [2, 2], 1e-6, "paper", "a test of the tail in the wrong units"),
        ("flat", _lone(0, 0), [2, 2], 3e5, "paper", "a Gaussian far wider than the range"),
    ]:
        inputs = {**burst, "pixel": pixel, "temperature": temperature}
        about, expected = ("NA (9), (10)", basis, slip), _exactly("pixel_mean", inputs)
        yield case(f"pixel-{name}", about, "pixel_mean", inputs, {"mean": GREY}, expected)
    for name, frame, axis, temperature, basis, slip in [
        ("dx", 1, 1, 0.3, "convention", "(14) as printed, which makes every mean 1"),
        ("dy", 2, 0, 0.3, "paper", "the axes swapped, or the best shift for the mean"),
        ("cold", 0, 1, 1e-5, "paper", "exp underflows to 0 / 0"),
    ]:
        inputs = {**_burst(), "frame": frame, "axis": axis, "candidates": CANDIDATES}
        inputs = {**inputs, "temperature": temperature}
        about, expected = ("NA (12), (13)", basis, slip), _exactly("shift_mean", inputs)
        yield case(f"shift-{name}", about, "shift_mean", inputs, {"mean": SHIFT}, expected)


def _rounded(output: Json) -> Json:
    return {name: np.round(output[name], 8 if name == "image" else 10) for name in output}


def _replays() -> Iterator[Case]:
    case, tolerance = Level("na/replay").case, {"image": GREY, "shifts": SHIFT}
    for name, burst, candidates, temperatures, slip in [
        ("known-shifts", _burst(), [], [1.0, 0.1], "simultaneous updates, or raster order"),
        ("shifts", _burst(), CANDIDATES, [1.0, 0.3, 0.1], "dy before dx, or frame 0 held still"),
        ("scale-3", _burst(3, 2), CANDIDATES, [0.2], "classes of the wrong period"),
    ]:
        inputs = {**burst, "candidates": candidates, "temperatures": temperatures}
        expected: Json = {
            "sweeps": list(map(_rounded, PLAIN.mean_field_sweeps(**inputs)["sweeps"]))
        }
        about = ("NA, the algorithm", "convention", slip)
        yield case(f"sweeps-{name}", about, "mean_field_sweeps", inputs, tolerance, expected)
    inputs = {name: _burst()[name] for name in ("frames", "scale", "c", "lambda_")}
    inputs |= {"t_initial": 2.0, "cooling": 0.5, "t_min": 0.01}
    for name, scale, shift_range, step, slip in [
        ("whole-run", 2, 0.75, 0.125, "another start, or no return to frame 0's grid"),
        ("padding-from-candidates", 2, 0.6, 0.25, "padding for the range, not its last candidate"),
        ("padding-rounded", 5, 0.6, 0.1, "a rounding error that adds a pixel of padding"),
    ]:
        given = inputs | {"scale": scale, "shift_range": shift_range, "shift_step": step}
        about, expected = ("NA, the algorithm", "convention", slip), PLAIN.mean_field(**given)
        yield case(name, about, "mean_field", given, tolerance, _rounded(expected))


def _outcomes() -> Iterator[Case]:
    for name, lambda_, temperature, slip in [
        ("warm", 0.05, 3.0, "updates that do not converge"),
        ("cool", 0.01, 0.3, "simultaneous updates, which diverge"),
    ]:
        inputs = {**_burst(lambda_=lambda_), "candidates": CANDIDATES}
        inputs |= {"temperature": temperature, "sweeps": 100}
        about, tolerance = ("NA (9), (12)", "convention", slip), {"image": 1e-3, "shifts": 1e-5}
        yield Level("na/outcome").case(f"steady-{name}", about, "settle", inputs, tolerance, {})


def extra_cases() -> Iterator[Case]:
    """Yield what a port could pass vectors 1.0 without: more than doubles, and a steady state."""
    case = Level("na/extra").case
    for name, burst, temperature, slip in [
        ("wider-than-doubles", _lone(40, 30), 1e15, "differences that cancel when b − a is tiny"),
        ("deeper-than-doubles", _lone(0, 255), 1e-8, "too few digits far into the tail"),
    ]:
        inputs = {**burst, "pixel": [2, 2], "temperature": temperature}
        about, expected = ("NA (9)", "paper", slip), _exactly("pixel_mean", inputs)
        yield case(f"pixel-{name}", about, "pixel_mean", inputs, {"mean": GREY}, expected)
    for name, lambda_, step, tolerance in [
        ("loose", 0.05, 0.25, 0.03),
        ("tight", 0.05, 0.25, 0.006),
        ("pixels", 0.001, 0.5, 0.01),
        ("shifts", 0.5, 0.125, 0.003),
        ("falling", 0.001, 0.125, 0.1),
    ]:
        inputs = {key: _burst(lambda_=lambda_)[key] for key in ("frames", "scale", "c", "lambda_")}
        inputs |= {"t_initial": 2.0, "cooling": 0.2, "t_min": 0.01}
        inputs |= {"shift_range": 0.5, "shift_step": step, "sweeps": 6, "tolerance": tolerance}
        about = ("NA, the algorithm", "convention", "another test for a steady state")
        bounds, expected = {"image": GREY, "shifts": SHIFT}, _rounded(PLAIN.mean_field(**inputs))
        yield case(f"steady-{name}", about, "mean_field", inputs, bounds, expected)
