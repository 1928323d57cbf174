"""Writes guards as short formulas that people and other tools can read."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gndsl_compiler.plan import Expr, show
from gndsl_compiler.semantics.symbolic import Case
from gndsl_compiler.semantics.symbolic_logic import (
    Guard,
    Propositions,
    TooLarge,
    is_connective,
    node_limit,
)

Junction = Literal["and", "or"]
# A conjunction of (proposition, value), in order of proposition.
Cube = tuple[tuple[int, bool], ...]

MAX_LITERALS = 2_000_000

_DUAL: dict[Junction, Junction] = {"and": "or", "or": "and"}


@dataclass(frozen=True, slots=True)
class Formula:
    """All or any of these: a proposition in `true` holds, one in `false` does not, a part holds.

    An empty `and` is true, and an empty `or` is false.
    """

    op: Junction
    true: tuple[int, ...] = ()
    false: tuple[int, ...] = ()
    parts: tuple["Formula", ...] = ()

    def holds(self, truth: Callable[[int], object]) -> bool:
        decisive = self.op == "or"
        decided = (
            any(bool(truth(index)) == decisive for index in self.true)
            or any(bool(truth(index)) != decisive for index in self.false)
            or any(part.holds(truth) == decisive for part in self.parts)
        )
        return decided == decisive

    def negated(self) -> "Formula":
        parts = tuple(part.negated() for part in self.parts)
        return Formula(_DUAL[self.op], self.false, self.true, parts)

    def reads(self) -> list[int]:
        """The proposition of each literal."""
        return [*self.true, *self.false, *(i for part in self.parts for i in part.reads())]

    def expr(self, propositions: Sequence[Expr]) -> Expr:
        """The same condition as an expression over features."""
        args = (
            *(propositions[index] for index in self.true),
            *(Expr("not", "bool", (propositions[index],)) for index in self.false),
            *(part.expr(propositions) for part in self.parts),
        )
        if not args:
            return Expr("const", "bool", value=float(self.op == "and"))
        return Expr(self.op, "bool", args) if len(args) > 1 else args[0]


def join(op: Junction, formulas: Iterable[Formula]) -> Formula:
    true: set[int] = set()
    false: set[int] = set()
    parts: list[Formula] = []
    for formula in formulas:
        if formula.op == op or len(formula.true) + len(formula.false) + len(formula.parts) == 1:
            true.update(formula.true)
            false.update(formula.false)
            parts += formula.parts
        else:
            parts.append(formula)
    if len(parts) == 1 and not true and not false:
        return parts[0]
    return Formula(op, tuple(sorted(true)), tuple(sorted(false)), tuple(parts))


def cubes(propositions: Propositions, guard: Guard, limit: int = MAX_LITERALS) -> list[Cube]:
    """An irredundant disjunctive normal form. Raises `TooLarge` past `limit` literals."""
    example = propositions.example(guard)
    with node_limit():
        only = propositions.true
        for index, value in reversed(example.items()):
            only &= propositions.variables[index] if value else ~propositions.variables[index]
        alone = only == guard
        found = [tuple(example.items())] if alone else _cover(propositions, guard, guard, limit)
    return sorted(tuple(sorted(cube)) for cube in found)


def formula_between(propositions: Propositions, least: Guard, most: Guard, limit: int) -> Formula:
    """A short formula that holds wherever `least` does, and only where `most` does."""
    forms = []
    for negate, bounds in ((False, (least, most)), (True, (~most, ~least))):
        with suppress(TooLarge):
            found = _cover(propositions, *bounds, limit)
            form = _factored(sorted(tuple(sorted(cube)) for cube in found))
            forms.append(form.negated() if negate else form)
            if not form.parts:
                break
    if not forms:
        raise TooLarge(f"a guard needs more than the limit of {limit:,} literals")
    return min(forms, key=lambda form: len(form.reads()))


_Bounds = tuple[Guard, Guard]
_Cover = tuple[list[Cube], Guard]


def _cover(propositions: Propositions, least: Guard, most: Guard, limit: int) -> list[Cube]:
    """Minato and Morreale's method, on a stack of generators as a guard may be very deep."""

    def between(lower: Guard, upper: Guard) -> Generator[_Bounds, _Cover, _Cover]:
        top = min(lower, upper, key=lambda bound: bound.node_level() or 0)
        split = propositions.split(top)
        assert split  # neither bound is constant
        index, level = split[0], top.node_level()
        (lower1, lower0), (upper1, upper0) = (
            (bound.node_level() == level and bound.cofactors()) or (bound, bound)
            for bound in (lower, upper)
        )
        off, off_guard = yield lower0 & ~upper1, upper0
        on, on_guard = yield lower1 & ~upper0, upper1
        either, either_guard = yield (lower0 & ~off_guard) | (lower1 & ~on_guard), upper0 & upper1
        found = [(*cube, (index, False)) for cube in off]
        found += [(*cube, (index, True)) for cube in on]
        found += either
        if sum(map(len, found)) > limit:
            raise TooLarge(f"a guard needs more than the limit of {limit:,} literals")
        return found, propositions.variables[index].ite(on_guard, off_guard) | either_guard

    known: dict[_Bounds, _Cover] = {}
    stack: list[tuple[_Bounds, Generator[_Bounds, _Cover, _Cover]]] = []
    wanted = least, most
    while True:
        if not wanted[0].satisfiable():
            known[wanted] = [], propositions.false
        elif wanted[1].valid():
            known[wanted] = [()], propositions.true
        if wanted not in known:
            stack.append((wanted, between(*wanted)))
            wanted = next(stack[-1][1])
        elif not stack:
            return known[wanted][0]
        else:
            try:
                wanted = stack[-1][1].send(known[wanted])
            except StopIteration as done:
                wanted = stack.pop()[0]
                known[wanted] = done.value


def _conjunction(cube: Iterable[tuple[int, bool]]) -> Formula:
    true: list[int] = []
    false: list[int] = []
    for index, value in cube:
        (true if value else false).append(index)
    return Formula("and", tuple(true), tuple(false))


def _factored(found: list[Cube]) -> Formula:
    """The disjunction, with the literals that every cube has written once."""
    if len(found) == 1:
        return _conjunction(found[0])
    common = set(found[0]).intersection(*found) if found else set()
    rest = (_conjunction(one for one in cube if one not in common) for cube in found)
    return join("and", [_conjunction(common), join("or", rest)])


class Writer:
    """Finds formulas and their text for the guards of one plan."""

    def __init__(self, propositions: Propositions, predicates: Sequence[Expr]) -> None:
        self._propositions, self._predicates = propositions, predicates
        self._answers: dict[tuple[int, bool], Formula] = {}
        self._sizes = [len(self._answer(index, True).reads()) for index in range(len(predicates))]
        self._words = [_words(expr) for expr in propositions.exprs]
        self._written = 0

    def formula(self, guard: Guard, cases: Sequence[Case]) -> Formula:
        """The shortest of the two normal forms and of the cases, in the spec's own predicates.

        A normal form can be exponentially long, which the cases never are.
        """
        size = sum(self._sizes[predicate] for case in cases for predicate, _ in case)
        best = None
        for negate in (False, True):
            # Factoring can shorten a form that begins longer than the cases.
            with suppress(TooLarge):
                form = _factored(cubes(self._propositions, ~guard if negate else guard, 2 * size))
                if (length := len(form.reads())) < size + (best is None):
                    best, size = form.negated() if negate else form, length
            if best and not best.parts:
                break
        self._written += size
        if self._written > MAX_LITERALS:
            raise TooLarge(f"its guards need more than the limit of {MAX_LITERALS:,} literals")
        return best or join("or", (join("and", (self._answer(*a) for a in c)) for c in cases))

    def text(self, formula: Formula) -> str:
        """The formula in the language's own syntax."""
        words = [
            *(self._words[index][0] for index in formula.true),
            *(self._words[index][1] for index in formula.false),
            *(f"({self.text(part)})" for part in formula.parts),
        ]
        return f" {formula.op} ".join(words) or ("true" if formula.op == "and" else "false")

    def _answer(self, predicate: int, holds: bool) -> Formula:
        if (predicate, holds) not in self._answers:
            formula = self._as_written(self._predicates[predicate])
            self._answers[predicate, holds] = formula if holds else formula.negated()
        return self._answers[predicate, holds]

    def _as_written(self, expr: Expr) -> Formula:
        if not is_connective(expr):
            return _conjunction([self._propositions.literal(expr)])
        parts = [self._as_written(arg) for arg in expr.args]
        match expr.op:
            case "const":
                return Formula("and" if expr.value else "or")
            case "not":
                return parts[0].negated()
            case "and" | "or" as op:
                return join(op, parts)
        # Each level of `==` between bools doubles the formula.
        if sum(len(part.reads()) for part in parts) > MAX_LITERALS // 20:
            raise TooLarge(f"its guards need more than the limit of {MAX_LITERALS:,} literals")
        neither = join("and", [part.negated() for part in parts])
        same = join("or", [join("and", parts), neither])
        return same if expr.op == "eq" else same.negated()


def _words(proposition: Expr) -> tuple[str, str]:
    """How a guard says that a proposition holds, and that it does not."""
    if proposition.op == "lt" and proposition.args[0].op == "distance":
        distance, radius = proposition.args
        text = f"near({', '.join(map(show, (*distance.args, radius)))})"
    else:
        text = show(proposition)
        if len(proposition.args) == 2:
            return text, f"not ({text})"
    return text, f"not {text}"
