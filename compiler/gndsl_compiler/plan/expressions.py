"""Typed expression trees, with every `let` inlined."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

Type = Literal["bool", "int", "float", "point", "point3", "pose", "enum", "point[]", "point3[]"]
Op = Literal[
    "const", "feature", "steps", "prev",
    "not", "and", "or", "exists",
    "eq", "ne", "lt", "le", "gt", "ge",
    "add", "neg", "mul", "div", "floordiv", "mod", "abs", "min", "max", "number",
    "point", "x", "y", "z", "heading", "distance",
    "count", "nearest",
]  # fmt: skip

# How many floats hold a value of each type but the sets.
WIDTHS: dict[Type, int] = {
    "bool": 1, "int": 1, "float": 1, "enum": 1, "point": 2, "point3": 3, "pose": 3,
}  # fmt: skip
POINTS = ("point", "point3", "pose")
# The type of each set's members.
SETS: dict[Type, Type] = {"point[]": "point", "point3[]": "point3"}
# Which of a point's floats each member reads.
COMPONENTS = {"x": 0, "y": 1, "z": 2, "heading": 2}


@dataclass(frozen=True, slots=True)
class Expr:
    """One operator and its operands.

    A `const` has a `value`: 0 or 1 for a bool, and for an enumeration the index of `name`.
    A `feature` has a `name`. `and`, `or`, `add`, `min` and `max` take two or more operands.
    `a - b` is `add(a, neg(b))`, `near(a, b, r)` is `lt(distance(a, b), r)`, and `number` counts
    a bool as 0 or 1. `eq`, `ne` and `distance` ignore the heading of a pose.

    A set is a `feature`, or `prev` of a set. `count` and `exists` take one, `eq` and `ne` take one
    on either side, and `distance` on either or both. `nearest(set, p)` is the first of the members
    nearest to `p`, by the axes that both have, and `nearest(set)` is the first member. A spec
    cannot write it: it is what `toward` makes of a set.
    """

    op: Op
    type: Type
    args: tuple["Expr", ...] = ()
    value: float | None = None
    name: str | None = None


STEPS = Expr("steps", "int")


def walk(expr: Expr) -> Iterator[Expr]:
    """Every part of an expression, operands before their operator."""
    for arg in expr.args:
        yield from walk(arg)
    yield expr


def features_read(expr: Expr) -> set[str]:
    return {part.name for part in walk(expr) if part.op == "feature" and part.name}


def a_step_earlier(expr: Expr) -> Expr | None:
    """What had this value on the step before, or None if this reads the present."""
    if expr.op in ("prev", "feature", "steps"):
        return expr.args[0] if expr.op == "prev" else None
    args = [earlier for arg in expr.args if (earlier := a_step_earlier(arg))]
    return replace(expr, args=tuple(args)) if len(args) == len(expr.args) else None


# Each infix operator's spelling, and how tightly it binds.
_INFIX = {
    "or": ("or", 1), "and": ("and", 2),
    "eq": ("==", 4), "ne": ("!=", 4), "lt": ("<", 4), "le": ("<=", 4), "gt": (">", 4),
    "ge": (">=", 4), "add": ("+", 5),
    "mul": ("*", 6), "div": ("/", 6), "floordiv": ("//", 6), "mod": ("%", 6),
}  # fmt: skip
_NOT, _COMPARISON, _TIGHTEST = 3, 4, 7


def show(expr: Expr, context: int = 0) -> str:
    """The expression as a spec would write it, bracketed if it binds less than `context`."""
    op, args = expr.op, expr.args
    if expr.name is not None:
        return expr.name
    if expr.value is not None:
        if expr.type == "bool":
            return "true" if expr.value else "false"
        return repr(expr.value).removesuffix(".0")
    if op in _INFIX:
        sign, level = _INFIX[op]
        text = show(args[0], level + (level == _COMPARISON))
        for arg in args[1:]:
            if op == "add" and arg.op == "neg":
                text += f" - {show(arg.args[0], level + 1)}"
            elif op == "add" and arg.value is not None and arg.value < 0:
                text += f" - {show(replace(arg, value=-arg.value))}"
            else:
                text += f" {sign} {show(arg, level + 1)}"
        return f"({text})" if level < context else text
    match op:
        case "steps":
            return op
        case "not":
            text = f"not {show(args[0], _NOT)}"
            return f"({text})" if context > _NOT else text
        case "neg":
            return f"-{show(args[0], _TIGHTEST)}"
        case "number" | "nearest":
            return show(args[0], context)
        case "x" | "y" | "z" | "heading":
            return f"{show(args[0], _TIGHTEST)}.{op}"
    return f"{'' if op == 'point' else op}({', '.join(map(show, args))})"
