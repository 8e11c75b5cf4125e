"""Every number of the worked example, taken from the plain engine's own steps."""

from collections.abc import Iterator
from itertools import count

from spec.experiments.pages import table
from subpixel_ref import Image, Model, Omega2Image, OmegaImage, Problem, Schedule, Side, energy
from subpixel_ref.model.energy import data_term, residuals
from subpixel_ref.model.states import CORNERS
from subpixel_ref.stages import conversion, gibbs, metropolis, start
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.engine import in_space
from subpixel_ref.stages.slide import slide
from subpixel_ref.stages.stream import uniform

PROBLEM = Problem(
    [[0.7, 0.5, -0.1], [0.7, 0.6, -0.1], [0.4, 0.2, 0.3]],
    Model(foreground=1, background=0, noise_sd=0.1, beta=2),
)
SEED = 1
[TEMPERATURE] = Schedule(sweeps=1).temperatures


def _number(value: float, places: int = 4) -> str:
    return f"{round(value, places) + 0.0:.{places}f}".rstrip("0").rstrip(".")


def _side(side: Side) -> str:
    return f"({side.row}, {side.col}, {'v' if side.vertical else 'h'})"


def _described(x: Image) -> str:
    errors, lines = residuals(x, x.sites, PROBLEM), [f"{'':8}{'states':<14}{'p':<27}ρ"]
    for r, picture in enumerate(str(x).splitlines()):
        states = "".join(f"{state:>3}" for state in x.states[r])
        shares = "".join(f"{x.proportion((r, c)):8.4f}" for c in range(3))
        rhos = "".join(f"{errors[r, c]:8.4f}" for c in range(3))
        lines.append(f"{picture}    {states}    {shares}    {rhos}")
    length, data, total = x.edge_length(), data_term(x, PROBLEM), energy(x, PROBLEM)
    lines += ["", f"E = β L + ½ Σ ρ² = {PROBLEM.beta:g} · {length:.6f} + {data:.6f} = {total:.6f}"]
    return "\n".join(["```text", *lines, "```"])


def _better(before: Image, after: Image) -> Image:
    return best_of((before, energy(before, PROBLEM)), [(after, energy(after, PROBLEM))])[0]


def _gibbs_stage(stage: int, given: Omega2Image, out: dict[str, str]) -> Image:
    x, changes, chances = given, [], []
    for number, site in enumerate(x.sites):
        u = uniform(SEED, stage, 1, number)
        after = gibbs.update(x, site, TEMPERATURE, u, PROBLEM)
        rises = [_number(change, 2) for change in gibbs.energy_changes(x, site, PROBLEM)]
        law = [_number(chance, 3) for chance in gibbs.conditional(x, site, TEMPERATURE, PROBLEM)]
        changes.append([site, x.state(site), *rises])
        chances.append([site, *law, _number(u), after.state(site)])
        x = after
    names = [f"ΔE({state})" for state in x.allowed_states]
    out[f"stage-{stage}-changes"] = table(["Pixel", "State", *names], changes)
    header = ["Pixel", *(f"P({state})" for state in x.allowed_states), "u", "Drawn"]
    out[f"stage-{stage}-draws"] = table(header, chances)
    out[f"stage-{stage}-swept"] = _described(x)

    x, passes = in_space(stage, _better(given, x)), []
    for number in count(1):
        before, cells = x, []
        for site in x.sites:
            lowest, old = min(gibbs.energy_changes(x, site, PROBLEM)), x.state(site)
            x = gibbs.mode_update(x, site, PROBLEM)
            cells.append(_number(lowest, 2) + f" ({old}→{x.state(site)})" * (x.state(site) != old))
        passes.append([number, *cells])
        if x == before:
            break
    out[f"stage-{stage}-finish"] = table(["Pass", *x.sites], passes) + "\n\n" + _described(x)
    return x


def _lattice_rows(x: Omega2Image) -> Iterator[list[object]]:
    colours = conversion.first_sweep(x, PROBLEM)
    for r in range(4):
        row: list[object] = [f"**{r}**"]
        for c in range(4):
            around = {bit: (r - dr, c - dc) for bit, (dr, dc) in CORNERS.items()}
            sites = {bit: site for bit, site in around.items() if x.has(site)}
            votes = sum(bool(x.state(site) & bit) for bit, site in sites.items())
            mean = sum(start.own_value(site, PROBLEM) for site in sites.values()) / len(sites)
            tie = f", mean {_number(mean)}" * (2 * votes == len(sites))
            row.append(f"{votes} of {len(sites)}{tie} → **{colours[r, c]:d}**")
        yield row


def _metropolis_stage(given: OmegaImage, out: dict[str, str]) -> OmegaImage:
    x, terms, moves = given, [], []
    for i, side in enumerate(x.sides):
        path, (proposal, u) = slide(x, i, PROBLEM), (uniform(SEED, 4, 1, i, d) for d in (0, 1))
        anchors = " ".join(f"({_number(a)}, {_number(abs(b))})" for a, b, _ in path.anchors)
        terms.append([i, _side(side), anchors, *map(_number, path.data)])
        rise = path.rise(proposal)
        x = metropolis.update(x, i, TEMPERATURE, proposal, u, PROBLEM)
        numbers = proposal, rise, metropolis.acceptance(rise, TEMPERATURE), u, x.thetas[i]
        moves.append([i, *map(_number, numbers)])
    out["stage-4-terms"] = table(["Vertex", "Side", "(a, b) for each pixel", "S", "Q"], terms)
    out["stage-4-moves"] = table(["Vertex", "θ′", "rise(θ′)", "α", "u", "θ afterwards"], moves)
    out["stage-4-swept"] = _described(x)

    x, passes, settled = OmegaImage(x.states, _better(given, x).thetas), [], False
    while not settled:
        x, settled = metropolis.uphill_pass(x, PROBLEM)
        thetas = [f"{theta:.6f}" for theta in x.thetas]
        passes.append([len(passes) + 1, *thetas, f"{energy(x, PROBLEM):.10f}"])
    header = ["Pass", *(f"θ{i}" for i in range(len(x.thetas))), "E"]
    out["stage-4-finish"] = table(header, passes) + "\n\n" + _described(x)
    return x


def blocks() -> dict[str, str]:
    x: Image = start.threshold(PROBLEM)
    out = {"start": _described(x)}
    for stage in (1, 2):
        x = _gibbs_stage(stage, in_space(stage, x), out)
    out["stage-3-votes"] = table(["Row", *(f"Column {c}" for c in range(4))], _lattice_rows(x))
    x = conversion.convert(in_space(2, x), PROBLEM)
    out["stage-3"] = _described(x)
    _metropolis_stage(x, out)
    return out
