"""Translates expressions to z3, over the steps of one trace.

Arithmetic is exact here: a float feature is a real number, and nothing is rounded.
"""

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import z3

from gndsl_compiler.plan import COMPONENTS, SETS, WIDTHS, Expr, Feature
from gndsl_compiler.semantics.solver_sets import Measurement, Members, differs, square
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions

# z3 has no type annotations.
Term = Any

_ARITHMETIC: dict[str, Callable[..., Term]] = {
    "add": lambda *terms: z3.Sum(terms),
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": z3.Abs,
    "min": lambda *terms: reduce(lambda a, b: z3.If(a < b, a, b), terms),
    "max": lambda *terms: reduce(lambda a, b: z3.If(a > b, a, b), terms),
    "div": lambda a, b: _real(a) / _real(b),
    "floordiv": lambda a, b: _floor_divide(a, b),
    "mod": lambda a, b: a - b * _floor_divide(a, b),
}


def _real(term: Term) -> Term:
    return z3.ToReal(term) if term.is_int() else term


def _floor_divide(a: Term, b: Term) -> Term:
    if a.is_int() and b.is_int() and b.as_long() > 0:
        return a / b  # z3 rounds down only when the divisor is positive
    return z3.ToInt(_real(a) / _real(b))


class Number(NamedTuple):
    """A number that is absent unless all of `needs` hold."""

    term: Term
    needs: tuple[Term, ...] = ()


class Variable(NamedTuple):
    """A feature on one step. A bool is never absent, since an absent flag is just false."""

    parts: list[Term]
    present: Term | None


def _needs(numbers: Iterable[Number]) -> tuple[Term, ...]:
    return tuple({need.get_id(): need for one in numbers for need in one.needs}.values())


class Encoding:
    """The variables of one problem. `facts` must be asserted along with any term from here.

    `first` is the value of `steps` on step 0. With 1 it is the first step of a trace, where `prev`
    is absent. With 0 it is the reset, which is its own past. With None it is any step of any
    episode. Step -1 is the one before it.
    A constant is the decimal that was written, or with `binary` the float that stands for it.
    """

    def __init__(
        self,
        context: z3.Context,
        space: dict[str, Feature],
        first: int | None,
        propositions: Propositions | None = None,
        binary: bool = False,
    ) -> None:
        self._context, self._space, self._propositions = context, space, propositions
        self._facts: list[Term] = []
        self.sets: dict[tuple[str, int], Members] = {}
        self._measurements: dict[
            tuple[bool, tuple[Expr, ...], int], tuple[Measurement, Number]
        ] = {}
        self.variables: dict[tuple[str, int], Variable] = {}
        # Enumerations are numbered together, since their values are compared by name.
        self.words = list(dict.fromkeys(word for one in space.values() for word in one.values))
        self._first, self._binary = first, binary
        self._truths: dict[tuple[Expr | Guard, int], Term] = {}
        if first is None:
            self._facts.append(self.steps(0) >= 1)

    @property
    def facts(self) -> list[Term]:
        parts: list[Members | Measurement] = [one for one, _ in self._measurements.values()]
        parts += self.sets.values()
        return [*self._facts, *(fact for part in parts for fact in part.facts())]

    def steps(self, step: int) -> Term:
        if self._first is not None:
            return z3.IntVal(self._first + step, self._context)
        count = z3.Int("steps", self._context) + step
        return count if step >= 0 else z3.If(count > 0, count, 0)

    def truth(self, condition: Expr | Guard, step: int) -> Term:
        """The term that says that a predicate or a guard holds on a step."""
        if (condition, step) not in self._truths:
            self._truths[condition, step] = (
                self._predicate(condition, step)
                if isinstance(condition, Expr)
                else self._guard(condition, step)
            )
        return self._truths[condition, step]

    def _guard(self, guard: Guard, step: int) -> Term:
        propositions = self._propositions
        assert propositions, "a guard needs the propositions that it was built from"
        terms = {
            propositions.true: z3.BoolVal(True, self._context),
            propositions.false: z3.BoolVal(False, self._context),
        }
        for node, (index, high, low) in propositions.nodes(guard).items():
            terms[node] = z3.If(
                self.truth(propositions.exprs[index], step), terms[high], terms[low]
            )
        return terms[guard]

    def _predicate(self, expr: Expr, step: int) -> Term:
        op, args = expr.op, expr.args
        match op:
            case "const":
                return z3.BoolVal(bool(expr.value), self._context)
            case "feature":
                return self._variable(expr, step).parts[0]
            case "prev":
                return z3.And(self._has_past(step), self.truth(args[0], self._before(step)))
            case "not":
                return z3.Not(self.truth(args[0], step))
            case "and" | "or":
                return (z3.And if op == "and" else z3.Or)([self.truth(arg, step) for arg in args])
            case "exists" if args[0].type in SETS:
                members, needs = self._members(args[0], step)
                return z3.And(*needs, members.count > 0)
            case "exists":
                return z3.And(*_needs(self._position(args[0], step)), self._context)
        compare = getattr(operator, op)
        if args[0].type == "bool":
            return compare(self.truth(args[0], step), self.truth(args[1], step))
        if any(arg.type in SETS for arg in args):
            least, needs = self._measured(expr, step)
            return z3.And(*needs, compare(least, 0))
        if any(arg.op == "distance" for arg in args):
            # Comparing squares spares the solver a square root.
            left, right = ([self._signed_square(arg, step)] for arg in args)
        else:
            left, right = (self._position(arg, step) for arg in args)
        each = [compare(a.term, b.term) for a, b in zip(left, right, strict=True)]
        return z3.And(*_needs(left + right), z3.Or(each) if op == "ne" else z3.And(each))

    def _before(self, step: int) -> int:
        return max(step - 1, 0) if self._first == 0 else step - 1

    def _has_past(self, step: int) -> Term:
        if self._first == 0:
            return z3.BoolVal(True, self._context)
        if self._first is not None:
            return self.steps(step) > 1
        # A trace has nothing before its first step, but an environment has its state at reset.
        return z3.Or(self.steps(step) > 1, z3.Bool("reset", self._context))

    def _variable(self, expr: Expr, step: int) -> Variable:
        feature = self._space[expr.name or ""]
        if (feature.name, step) not in self.variables:
            name, context = f"{feature.name}@{step}", self._context
            make = {"bool": z3.Bool, "int": z3.Int, "enum": z3.Int}.get(feature.type, z3.Real)
            parts = [make(f"{name}.{index}", context) for index in range(WIDTHS[feature.type])]
            present = None if feature.type == "bool" else z3.Bool(f"{name}?", context)
            if feature.type == "enum":
                options = [parts[0] == self.words.index(word) for word in feature.values]
                self._facts.append(z3.Or(options))
            self.variables[feature.name, step] = Variable(parts, present)
        return self.variables[feature.name, step]

    def _position(self, expr: Expr, step: int) -> list[Number]:
        return self._numbers(expr, step)[: 2 if expr.type == "pose" else None]

    def _signed_square(self, expr: Expr, step: int) -> Number:
        if expr.op != "distance":
            term, needs = self._numbers(expr, step)[0]
            return Number(z3.simplify(term * z3.Abs(term)), needs)
        if any(arg.type in SETS for arg in expr.args):
            return self._measured(expr, step)
        left, right = (self._position(arg, step) for arg in expr.args)
        total = square([one.term for one in left], [one.term for one in right])
        return Number(total, _needs(left + right))

    def _members(self, expr: Expr, step: int) -> tuple[Members, tuple[Term, ...]]:
        """A set, and what it needs to be present."""
        if expr.op == "prev":
            members, needs = self._members(expr.args[0], self._before(step))
            return members, (*needs, self._has_past(step))
        if (key := (expr.name or "", step)) not in self.sets:
            self.sets[key] = Members(self._space[key[0]], f"{key[0]}@{step}", self._context)
        return self.sets[key], (self.sets[key].present,)

    def _measured(self, expr: Expr, step: int) -> Number:
        """For the closest pair: the square of their distance, or for `==` whether they differ."""
        if (key := (expr.op == "distance", expr.args, step)) not in self._measurements:
            sides: list[list[Term] | Members] = []
            needs: list[Term] = []
            for arg in expr.args:
                if arg.type in SETS:
                    members, own = self._members(arg, step)
                    sides.append(members)
                    needs += [*own, members.count > 0]
                else:
                    point = self._position(arg, step)
                    sides.append([one.term for one in point])
                    needs += _needs(point)
            measurement = Measurement(sides, square if expr.op == "distance" else differs)
            self._measurements[key] = measurement, Number(measurement.least, tuple(needs))
        return self._measurements[key][1]

    def _numbers(self, expr: Expr, step: int) -> list[Number]:
        """One number, or two or three for a point or pose."""
        op, args, context = expr.op, expr.args, self._context
        match op:
            case "const" if expr.name is not None:
                if expr.name not in self.words:
                    self.words.append(expr.name)
                return [Number(z3.IntVal(self.words.index(expr.name), context))]
            case "const":
                exact = Fraction(expr.value or 0 if self._binary else repr(expr.value))
                make = z3.IntVal if exact.denominator == 1 else z3.RealVal
                return [Number(make(str(exact), context))]
            case "feature":
                parts, present = self._variable(expr, step)
                return [Number(part, (present,)) for part in parts[: WIDTHS[expr.type]]]
            case "steps":
                return [Number(self.steps(step))]
            case "prev":
                past = self._has_past(step)
                before = self._numbers(args[0], self._before(step))
                return [Number(term, (*needs, past)) for term, needs in before]
            case "number":
                return [Number(z3.If(self.truth(args[0], step), 1, 0))]
            case "point":
                return [self._numbers(arg, step)[0] for arg in args]
            case "x" | "y" | "z" | "heading":
                return [self._numbers(args[0], step)[COMPONENTS[op]]]
            case "count":
                members, needs = self._members(args[0], step)
                return [Number(members.count, needs)]
            case "distance":
                total, needs = self._signed_square(expr, step)
                root = z3.Real(f"root {total.get_id()}", context)
                self._facts += [root >= 0, root * root == total]
                return [Number(root, needs)]
        operands = [self._numbers(arg, step)[0] for arg in args]
        return [Number(_ARITHMETIC[op](*(one.term for one in operands)), _needs(operands))]
