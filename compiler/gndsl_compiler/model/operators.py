"""The type rules of each operator and function. Constants are folded as they are built."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gndsl_compiler.diagnostics import Span
from gndsl_compiler.model.names import Value
from gndsl_compiler.plan import POINTS, SETS, Expr, Op, Type
from gndsl_compiler.semantics.evaluate import constant_value

# Each function's fewest and most arguments.
FUNCTIONS = {
    "abs": (1, 1), "min": (2, math.inf), "max": (2, math.inf), "distance": (2, 2),
    "near": (3, 3), "exists": (1, 1), "prev": (1, 1), "count": (1, 1),
}  # fmt: skip
RESERVED_NAMES = {*FUNCTIONS, "steps"} - {"count"}
_SIGNS: dict[str, Op] = {
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    "*": "mul", "/": "div", "//": "floordiv", "%": "mod",
}  # fmt: skip
_AXES: dict[str, tuple[Op, ...]] = {
    "point": ("x", "y"),
    "point3": ("x", "y", "z"),
    "pose": ("x", "y", "heading"),
}
_TO_BOOL = {
    "int": "compare it, as in `count > 0`",
    "float": "compare it, as in `speed > 0`",
    "enum": "compare it with one of its values, using `==`",
    **dict.fromkeys(SETS, "write `agent == s`, `near(agent, s, r)` or `count(s) > 0`"),
}
_SET_HINT = "a set can stand in `near`, `distance`, `==`, `!=`, `count`, `exists` and `toward`"


class IllTyped(Exception):
    """The arguments are a span, a message and a suggestion."""

    def __init__(self, span: Span, message: str, suggestion: str | None = None) -> None:
        super().__init__(span, message, suggestion)


class Operand(NamedTuple):
    value: Value
    span: Span

    @property
    def type(self) -> Type:
        return self.value.expr.type

    def mismatch(self, wanted: str, suggestion: str | None = None) -> IllTyped:
        return IllTyped(self.span, f"expected {wanted}, but this is {a(self.type)}", suggestion)


def a(kind: str) -> str:
    return {"int": "an int", "enum": "an enumeration"}.get(kind, f"a {kind}")


def constant(kind: Type, number: float) -> Value:
    return Value(Expr("const", kind, value=number + 0.0))


def node(op: Op, kind: Type, args: Sequence[Value]) -> Value:
    """Builds an operation on operands that are already checked."""
    parts: list[Expr] = []
    depth = 1
    for arg in args:
        # Only a leading sum is spliced in, since floats do not add the same in another order.
        splice = arg.expr.op == op and (op in ("and", "or") or (op == "add" and not parts))
        parts += arg.expr.args if splice else [arg.expr]
        depth = max(depth, arg.depth + (not splice))
    expr = Expr(op, kind, tuple(parts))
    counts = op == "number" or any(arg.counts for arg in args)
    if op not in ("prev", "point") and all(part.op == "const" for part in parts):
        return constant(kind, constant_value(expr))._replace(counts=counts)
    return Value(expr, (), 1 + sum(arg.size for arg in args), depth, counts)


def boolean(operand: Operand) -> Value:
    if operand.type != "bool":
        hint = _TO_BOOL.get(operand.type, "write `agent == p`, `near(agent, p, r)` or `exists(p)`")
        raise operand.mismatch("a bool", hint)
    return operand.value


def number(operand: Operand, counting: bool) -> Value:
    if operand.type == "bool" and counting:
        return node("number", "int", [operand.value])
    if operand.type == "bool":
        raise operand.mismatch(
            "a number", "a bool counts as 0 or 1 only in a `reward` or a `step` reward"
        )
    if operand.type not in ("int", "float"):
        hint = "use `.x`, `.y` or `distance(a, b)`" if operand.type in POINTS else None
        raise operand.mismatch("a number", _SET_HINT if operand.type in SETS else hint)
    return operand.value


def point(operand: Operand) -> Value:
    if operand.type not in POINTS:
        raise operand.mismatch("a point", _SET_HINT if operand.type in SETS else None)
    return operand.value


def point_or_set(operand: Operand) -> Value:
    return operand.value if operand.type in SETS else point(operand)


def _points(operands: Sequence[Operand], sets: bool = False) -> list[Value]:
    values = [(point_or_set if sets else point)(operand) for operand in operands]
    first = SETS.get(operands[0].type, operands[0].type)
    for operand in operands:
        if (SETS.get(operand.type, operand.type) == "point3") != (first == "point3"):
            raise operand.mismatch(a(first), "flatten a point3 with `(p.x, p.y)`")
    return values


def arithmetic(op: Op, operands: Sequence[Operand], counting: bool) -> Value:
    if op in ("add", "neg") and operands[0].type in POINTS:
        kind: Type = "point3" if operands[0].type == "point3" else "point"
        points = _points(operands)
        parts = [node(op, "float", [_axis(one, axis) for one in points]) for axis in _AXES[kind]]
        return node("point", kind, parts)
    values = [number(operand, counting) for operand in operands]
    if op in ("div", "floordiv", "mod") and not values[1].expr.value:
        raise IllTyped(operands[1].span, "a divisor must be a constant other than zero")
    whole = op != "div" and all(value.expr.type == "int" for value in values)
    return node(op, "int" if whole else "float", values)


def binary(sign: str, left: Operand, right: Operand, counting: bool) -> Value:
    op = _SIGNS[sign]
    if op in ("mul", "div", "floordiv", "mod"):
        return arithmetic(op, (left, right), counting)
    if op in ("eq", "ne"):
        if left.type in SETS and right.type in SETS:
            hint = "for whether they share a point, write `distance(a, b) == 0`"
            raise IllTyped(left.span.to(right.span), "two sets cannot be compared", hint)
        if left.type in POINTS or left.type in SETS:
            if left.type in SETS and right.type not in POINTS:
                raise right.mismatch("a point", "for the number of members, write `count(s)`")
            return node(op, "bool", _points((left, right), sets=True))
        if left.type == right.type == "enum" and left.value.expr.op == "const":
            left, right = right, left  # a lone value suits any enumeration that has it
        if left.type == "enum":
            return node(op, "bool", [left.value, convert(right, "enum", left.value.values)])
        if left.type == "bool" and (right.type == "bool" or not counting):
            if right.type != "bool":
                raise right.mismatch("a bool", "test a bool as `flag` or `not flag`")
            return node(op, "bool", [left.value, right.value])
    return node(op, "bool", [number(left, counting), number(right, counting)])


def member(owner: Operand, name: str, span: Span) -> Value:
    value = point(owner)
    for axis in _AXES[owner.type]:
        if axis == name:
            return _axis(value, axis)
    known = ", ".join(f"`.{axis}`" for axis in _AXES[owner.type])
    raise IllTyped(span, f"{a(owner.type)} has no `.{name}`", f"it has {known}")


def _axis(value: Value, axis: Op) -> Value:
    expr = value.expr
    if expr.op == "point" and all(arg.op == "const" for arg in expr.args):
        return Value(expr.args[_AXES[expr.type].index(axis)])
    return node(axis, "float", [value])


def call(name: str, args: Sequence[Operand], span: Span, counting: bool) -> Value:
    fewest, most = FUNCTIONS[name]
    if not fewest <= len(args) <= most:
        wanted = f"{fewest}{' or more' if most > fewest else ''} argument{'s' * (fewest > 1)}"
        hint = "write `near(a, b, radius)`" if name == "near" else None
        raise IllTyped(span, f"`{name}` takes {wanted}, not {len(args)}", hint)
    match name:
        case "prev":
            return node("prev", args[0].type, [args[0].value])._replace(values=args[0].value.values)
        case "exists":
            if args[0].type == "bool":
                raise args[0].mismatch("a point", "the flag of an absent object is just false")
            return node("exists", "bool", [args[0].value])
        case "count":
            if args[0].type not in SETS:
                raise args[0].mismatch("a set", "declare it as `point[]`")
            return node("count", "int", [args[0].value])
        case "distance":
            return node("distance", "float", _points(args, sets=True))
        case "near":
            distance = node("distance", "float", _points(args[:2], sets=True))
            return node("lt", "bool", [distance, number(args[2], counting)])
    return arithmetic("abs" if name == "abs" else "min" if name == "min" else "max", args, counting)


def convert(operand: Operand, kind: Type, values: tuple[str, ...]) -> Value:
    """The operand as a value of a declared type, such as a template's parameter."""
    if kind == "enum":
        expr = operand.value.expr
        if operand.type == "enum" and expr.op == "const" and expr.name in values:
            return enum_value(expr.name, values)
        if operand.value.values != values:
            is_variable = operand.type == "enum" and expr.op != "const"
            hint = "give both enumerations the same values, in the same order"
            message = f"expected one of {', '.join(values)}"
            raise IllTyped(operand.span, message, hint if is_variable else None)
    elif operand.type != kind and (operand.type, kind) not in (("int", "float"), ("pose", "point")):
        raise operand.mismatch(a(kind))
    return operand.value


def enum_value(name: str, values: tuple[str, ...]) -> Value:
    return Value(Expr("const", "enum", value=float(values.index(name)), name=name), values)
