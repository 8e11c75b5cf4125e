"""The JSON Schemas of the vectors and of the protocol, from one table of the operations."""

from typing import Any

from subpixel_ref.conformance.cases import BASES, EXTRA, FORMAT, LEVELS, OPT_IN, PAPERS
from subpixel_ref.conformance.forms import Json

_BURST = "frames scale pad c lambda_ image:grid shifts:grid"

#: The members of each operation's input and output. NAME:TYPE is for a name that is not its type.
OPERATIONS = {
    "hello": ("", "protocol"),
    "validate": ("stage image", "valid"),
    "proportions": ("image", "proportions:grid"),
    "length": ("image", "length"),
    "gaussian_kernel": ("variance radius", "kernel:grid"),
    "predict": ("model image", "record:grid"),
    "energy": ("model record:grid image", "energy"),
    "schedule": ("sweeps start end", "temperatures"),
    "threshold": ("model record:grid", "image"),
    "gibbs_update": ("stage model record:grid image pixel temperature u", "probabilities state"),
    "mode_update": ("stage model record:grid image pixel", "state"),
    "convert": ("model record:grid image", "image"),
    "metropolis_update": (
        "model record:grid image vertex temperature proposal u",
        "rise acceptance theta",
    ),
    "uniform": ("seed stage sweep sites", "uniforms:grid"),
    "anneal": (
        "stage model record:grid image temperatures seed",
        "sweeps:trace best finished?:image",
    ),
    "restore": ("model record:grid schedule seed", "stages"),
    "sample": ("stage model record:grid temperature seed starts:images", "ends:images"),
    "flip": (
        "model record:grid image point:pixel distances temperature spread birth",
        "valid image? rise? acceptance?",
    ),
    "chain": ("model record:grid image temperatures seed", "sweeps:trace"),
    "posterior_means": ("model record:grid image draws seed", "area edge_length vertices"),
    "observe": ("scale pad image:grid shift", "frame:grid"),
    "burst_energy": (_BURST, "energy"),
    "cooling": ("t_initial cooling t_min", "temperatures"),
    "pixel_mean": (f"{_BURST} pixel temperature", "mean"),
    "shift_mean": (f"{_BURST} frame axis candidates temperature", "mean"),
    "mean_field_sweeps": (f"{_BURST} candidates temperatures", "sweeps:fields"),
    "mean_field": (
        "frames scale c lambda_ t_initial cooling t_min shift_range shift_step sweeps? tolerance?",
        "image:grid shifts:grid",
    ),
    "settle": (f"{_BURST} candidates temperature sweeps", "image:grid shifts:grid"),
}

_WHOLE = "protocol stage radius sweeps sweep vertex state best scale pad frame axis draws"
_LISTS = "temperatures probabilities thetas sweep_energies shift candidates distances"
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _named(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _type(name: str) -> Json:
    if name in _WHOLE.split():
        return {"type": "integer", "minimum": 0}
    if name in _LISTS.split():
        return _list(_NUMBER)
    return _named(name) if name in _SHAPES else _NUMBER


def _object(members: str) -> dict[str, Any]:
    """A name that ends in ? may be absent."""
    parts = [member.partition(":") for member in members.split()]
    return {
        "type": "object",
        "properties": {
            name.rstrip("?"): _type(kind or name.rstrip("?")) for name, _, kind in parts
        },
        "required": [name for name, _, _ in parts if not name.endswith("?")],
    }


_SHAPES: dict[str, Json | str] = {  # a string is an object's members, and in [] a list of such
    "valid": {"type": "boolean"},
    "seed": {"type": "string", "pattern": "^[0-9]{1,20}$"},
    "pixel": {**_list({"type": "integer"}), "minItems": 2, "maxItems": 2},
    "sites": _list({"type": "integer"}),
    "grid": _list(_list(_NUMBER)),
    "frames": _list(_named("grid")),
    "states": _list({"type": "string", "pattern": "^[0-9a-fA-F]+$"}),
    "image": "states thetas?",
    "images": _list(_named("image")),
    "model": "foreground background noise_sd beta kernel:grid",
    "schedule": "sweeps start end",
    "trace": "[image energy]",
    "stages": "[stage image energy? sweep_energies?]",
    "fields": "[image:grid shifts:grid]",
    "statistic": {"enum": ["change", "value", "difference", "length", "misfit"]},
    "events": "[statistic sites above probability]",
}


def _definitions() -> dict[str, Json]:
    def schema(shape: Json | str) -> Json:
        if not isinstance(shape, str):
            return shape
        return _list(_object(shape[1:-1])) if shape.startswith("[") else _object(shape)

    definitions = {name: schema(shape) for name, shape in _SHAPES.items()}
    for op, (inputs, output) in OPERATIONS.items():
        definitions |= {f"{op}.input": _object(inputs), f"{op}.output": _object(output)}
    return definitions


def _for_op(op: str, **members: Json) -> Json:
    return {"if": {"properties": {"op": {"const": op}}}, "then": {"properties": members}}


def protocol() -> dict[str, Any]:
    ops, number = {"enum": list(OPERATIONS)}, {"type": "integer"}
    request = {
        "properties": {"id": number, "op": ops},
        "required": ["id", "op", "input"],
        "allOf": [_for_op(op, input=_named(f"{op}.input")) for op in OPERATIONS],
    }
    kinds = {"output": {"type": "object"}, "unsupported": {"const": True}, "error": _TEXT}
    reply = {
        "properties": {"id": number, **kinds},
        "required": ["id"],
        "oneOf": [{"required": [kind]} for kind in kinds],
    }
    return {
        **_DIALECT,
        "title": "One line of the subpixel-ref conformance protocol, version 1",
        "description": "The output of the operation OP must also match #/$defs/OP.output.",
        "type": "object",
        "oneOf": [_named("request"), _named("reply")],
        "$defs": {"request": request, "reply": reply, **_definitions()},
    }


def vectors() -> dict[str, Any]:
    members = {
        "id": {
            **_TEXT,
            "pattern": f"^({'|'.join(PAPERS)})/({'|'.join(LEVELS + OPT_IN)})/[a-z0-9-]+$",
        },
        "equation": _TEXT,
        "slip": _TEXT,
        "basis": {"enum": list(BASES)},
        "op": {"enum": list(OPERATIONS)},
        "input": {"type": "object"},
        "expected": {"type": "object"},
        "tolerance": {"type": "object", "additionalProperties": _NUMBER},
    }
    forms = {
        op: {"input": _named(f"{op}.input"), "expected": _named(f"{op}.output")}
        for op in OPERATIONS
    }
    for op in ("restore", "settle"):  # their cases fix only a part of the output, or none of it
        del forms[op]["expected"]
    forms["gibbs_update"]["expected"] = _object("probabilities state?")
    forms["metropolis_update"]["expected"] = _object("rise acceptance theta?")
    ranked = _object("model records:frames schedule seed")
    forms["restore"]["input"] = {"anyOf": [forms["restore"]["input"], ranked]}
    forms["sample"] = {
        "input": _object("stage model record:grid temperature image draws"),
        "expected": _object("events"),
    }
    case = {
        "type": "object",
        "properties": members,
        "required": list(members),
        "allOf": [_for_op(op, **forms[op]) for op in forms],
    }
    return {
        **_DIALECT,
        "title": "A file of subpixel-ref conformance vectors, version 1",
        "type": "object",
        "properties": {
            "format": {"const": FORMAT},
            "version": {**_TEXT, "pattern": r"^1\.[0-9]+$"},
            "cases": _list(_named("case")),
            EXTRA: _list(_named("case")),
        },
        "required": ["format", "version", "cases"],
        "$defs": {"case": case, **_definitions()},
    }
