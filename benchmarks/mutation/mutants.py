"""Every small change that a few rules can make to the plain engines."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import subpixel_ref

PACKAGE = Path(subpixel_ref.__file__).parent
LAYERS = ("model", "stages", "multiframe")
#: The parts of the two algorithms that stand outside those layers.
FUNCTIONS = {
    "reference/restoration.py": ("algorithm_1", "_run"),
    "reference/mean_field.py": ("_sensor",),
}

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.LShift: [ast.RShift],
    ast.RShift: [ast.LShift],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.BitXor: [ast.BitOr],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_PAIRS = (
    "r c, row col, rows cols, down across, u v, k l, m n, dr dc, dy dx, DY DX, height width, "
    "along away, foreground background, min max, floor ceil, any all"
)
#: Names that are easily taken for each other.
TWINS = {a: b for pair in map(str.split, _PAIRS.split(",")) for a, b in (pair, pair[::-1])}
_UNTOUCHED = ("annotation", "returns", "decorator_list", "exc")  # types, and messages of errors


@dataclass(frozen=True)
class Mutant:
    path: Path
    line: int
    in_function: bool
    old: ast.AST
    new: ast.AST
    tree: ast.Module

    def __str__(self) -> str:
        old, new = (ast.unparse(node).splitlines()[0] for node in (self.old, self.new))
        return f"{self.path.relative_to(PACKAGE)}:{self.line}: {old}  ->  {new}"

    @property
    def is_mean_field(self) -> bool:
        return "multiframe" in self.path.parts or self.path.stem == "mean_field"

    def source(self) -> str:
        return ast.unparse(copy.deepcopy(self.tree, {id(self.old): self.new}))


def all_mutants() -> Iterator[Mutant]:
    paths = [path for layer in LAYERS for path in sorted((PACKAGE / layer).glob("*.py"))]
    for path in paths + [PACKAGE / name for name in FUNCTIONS]:
        tree = ast.parse(path.read_text("utf-8"))
        only = FUNCTIONS.get(path.relative_to(PACKAGE).as_posix())
        for top in tree.body:
            is_type = isinstance(top, ast.AnnAssign) and ast.unparse(top.annotation) == "TypeAlias"
            if not is_type and (not only or getattr(top, "name", "") in only):
                for node, names in _nodes(top, None):
                    for new in _changes(node, names or set()):
                        yield Mutant(path, node.lineno, names is not None, node, new, tree)


def _nodes(node: ast.AST, names: set[str] | None) -> Iterator[tuple[ast.AST, set[str] | None]]:
    """Yield each node with the names in its function, or with None if it runs on import."""
    yield node, names
    for field, value in ast.iter_fields(node):
        inner = names
        if isinstance(node, ast.FunctionDef) and field == "body" and names is None:
            inner = {getattr(n, "id", getattr(n, "arg", "")) for n in ast.walk(node)}
            inner |= {"min", "max", "any", "all", "DY", "DX"}
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _UNTOUCHED:
                yield from _nodes(child, inner)


def _changes(node: ast.AST, names: set[str]) -> Iterator[ast.AST]:
    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (but(op=other()) for other in OPERATORS.get(type(op), ()))
        case ast.Compare(ops=ops):
            for i, op in enumerate(ops):
                for other in OPERATORS[type(op)]:
                    yield but(ops=[*ops[:i], other(), *ops[i + 1 :]])
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Call(func=ast.Name(id="abs" | "sorted"), args=[operand]):
            yield operand
        case ast.Constant(value=bool(value)):
            yield but(value=not value)
        case ast.Constant(value=int(value)):
            yield from (ast.parse(str(value + step), mode="eval").body for step in (1, -1))
        case ast.Constant(value=float(value)):
            yield from (but(value=value * factor) for factor in (0, 2, 1e6))
        case ast.Name(id=name, ctx=ast.Load()) if TWINS.get(name) in names:
            yield but(id=TWINS[name])
        case ast.Attribute(attr=name) if name in TWINS:
            yield but(attr=TWINS[name])
        case ast.Tuple(elts=[first, second]):
            yield but(elts=[second, first])
        case ast.While(test=test, body=body):
            yield ast.If(test, body, [])
        case ast.For(iter=items):
            for part in ("[::-1]", "[1:]", "[:-1]"):
                yield but(iter=ast.parse(f"list({ast.unparse(items)}){part}", mode="eval").body)
    if isinstance(node, ast.AugAssign | ast.Break) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ):
        yield ast.Pass()
