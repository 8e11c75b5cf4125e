"""Write docs/api.md and docs/commands.md from the code: `python -m tests.docs.reference_pages`."""

import argparse
import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import subpixel_ref as sr
from subpixel_ref.cli.main import COMMANDS
from subpixel_ref.model.arithmetic import FLOAT

DOCS = Path(__file__).parents[2] / "docs"

GROUPS = {
    "One image to outlines": "measure Measurement MeasuredObject FittedModel Totals restore "
    "run_stage Restoration Stage Sweep examples",
    "The whole of Ω": "reroute Rerouting sample Posterior",
    "Frames to a finer image": "superresolve mean_field Reconstruction Superresolution "
    "MeanFieldResult",
    "The model": "Image Omega1Image Omega2Image OmegaImage Pixel Edge Vertex Side Model Problem "
    "energy gaussian_kernel Schedule",
    "Files and pictures": "read_plane read_planes read_frames Plane Frames measure_files "
    "ImageReport export plot save_result load_result",
    "Checks": "verify compare_results InputError InvariantError",
}

#: The types that are returned, and not made by callers.
RESULTS = """Measurement MeasuredObject FittedModel Totals Restoration Stage Sweep Reconstruction
Rerouting Posterior Superresolution MeanFieldResult Plane Frames ImageReport examples"""

API = """# API

Every name here is an attribute of `subpixel_ref`. The
[exact checks](../spec/exact-checks.md) and the [single updates](../spec/index.md) have pages in the
specification. This page is generated from the docstrings.

Arrays are `(row, col)`. Geometry is `(x, y)` with y down, and record pixel `(r, c)` covers
`[c, c+1] x [r, r+1]`. A bad argument raises `InputError`, a `ValueError`, which names it.
A mark such as D8 is one of [our decisions](../spec/decisions.md).
"""

COMMAND_LINE = """# Commands

`subpixel-ref` and `python -m subpixel_ref` are the same program. This page is generated
from `--help`.

| Exit status | Means |
|---|---|
| 0 | Done |
| 1 | A check failed |
| 2 | Bad usage or input, with one line that names the cause |
| 3 | A check is incomplete |
"""


def call(name, function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(bare)).replace(repr(FLOAT), "FLOAT")
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", text)


def members(kind):
    names = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    own = [base for base in kind.__mro__ if base.__module__.startswith("subpixel_ref")]
    found = dict.fromkeys(names) | {n: v for base in own[::-1] for n, v in vars(base).items()}
    return [
        call(name, value) if inspect.isfunction(value) else name
        for name, value in found.items()
        if not name.startswith(("_", "check_", "held")) or name == "__geo_interface__"
    ]


def entry(name):
    thing = getattr(sr, name)
    text = re.split(r"\n(?:Examples\n-+\n|>>> )", inspect.getdoc(thing))[0].strip()
    prose, _, details = re.sub(r"\n(Parameters|Attributes)\n-+\n", "\0", text).partition("\0")
    parts = [f"### {name}"]
    if name not in RESULTS.split() and not inspect.isabstract(thing) and "Error" not in name:
        parts.append(f"`{call(name, thing)}`")
    parts.append(prose.strip())
    if details:
        parts.append(f"```text\n{details.strip()}\n```")
    if inspect.isclass(thing) and (listed := members(thing)):
        if issubclass(thing, sr.Image) and thing is not sr.Image:
            listed = [member for member in listed if member not in members(sr.Image)]
        parts.append("Members: " + ", ".join(f"`{member}`" for member in listed) + ".")
    if inspect.ismodule(thing):
        scenes = [name for name, value in vars(thing).items() if isinstance(value, thing.Example)]
        parts.append("Members: " + ", ".join(f"`{scene}`" for scene in scenes) + ".")
    return "\n\n".join(parts)


def api_page():
    sections = (
        "\n\n".join([f"## {title}", *map(entry, places.split())])
        for title, places in GROUPS.items()
    )
    return API + "\n" + "\n\n".join(sections) + "\n"


def command(name):
    module, parser = (
        import_module(f"subpixel_ref.cli.{name}"),
        argparse.ArgumentParser(add_help=False),
    )
    module.add_arguments(parser)
    lines = [f"## {name}", "", f"{module.SUMMARY}.", "", "```sh", module.EXAMPLE, "```", ""]
    lines += ["| Argument | Meaning |", "|---|---|"]
    for action in parser._actions:
        value = action.metavar or (action.choices and "{" + ",".join(action.choices) + "}")
        value = "" if action.nargs == 0 else value or action.dest.upper()
        words = [", ".join(action.option_strings), *([value] if isinstance(value, str) else value)]
        lines.append(f"| `{' '.join(words).strip()}` | {action.help} |")
    return "\n".join(lines)


def commands_page():
    return COMMAND_LINE + "\n" + "\n\n".join(map(command, COMMANDS)) + "\n"


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")
