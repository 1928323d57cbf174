"""Decides whether conditions can hold, arithmetic included, and finds steps on which they do."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any, Literal, NamedTuple

import z3

from gndsl_compiler.plan import SETS, WIDTHS, Expr, Feature
from gndsl_compiler.semantics.solver_terms import Encoding, Term, Variable
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions

Verdict = Literal["possible", "impossible", "unknown"]
# Feature values by name, as one line of a trace has them.
Step = dict[str, Any]

# In z3's own units of work, which unlike seconds give the same verdicts on every machine.
BUDGET_PER_QUESTION = 2_000_000
# z3 counts some work on algebraic numbers too lightly, so time is a last resort against a hang.
_LAST_RESORT_MILLISECONDS = 10_000


class Answer(NamedTuple):
    """`steps` is filled in only for "possible", and holds only the features that matter."""

    verdict: Verdict
    steps: tuple[Step, ...] = ()


def plain_value(feature: Feature) -> Any:
    """A value for a feature that does not matter."""
    if feature.type == "enum":
        return feature.values[0]
    if feature.type in SETS:
        return []
    width = WIDTHS[feature.type]
    return False if feature.type == "bool" else 0 if width == 1 else [0] * width


class Solver:
    """A condition is a predicate, or a guard over `propositions`.

    `budget` bounds the work on all questions together. Once it is spent, each answer is "unknown".
    With `binary`, 0.1 is the nearest float rather than a tenth.
    """

    def __init__(
        self,
        space: Iterable[Feature],
        propositions: Propositions | None = None,
        budget: int = 20 * BUDGET_PER_QUESTION,
        binary: bool = False,
    ) -> None:
        self._space = {feature.name: feature for feature in space}
        self._propositions, self._budget, self._spent = propositions, budget, 0
        self._binary = binary
        # A context of its own keeps the answers independent of what the process solved before.
        self.context = z3.Context()
        self._verdicts: dict[tuple[Expr | Guard, ...], Verdict] = {}

    def possible(self, *conditions: Expr | Guard) -> Verdict:
        """Whether they can all hold on one step, whatever its number and the steps before it."""
        if conditions not in self._verdicts:
            encoding = self.encoding(None)
            terms = [encoding.truth(condition, 0) for condition in conditions]
            self._verdicts[conditions] = self.check([*terms, *encoding.facts])[0]
        return self._verdicts[conditions]

    def trace(self, conditions: Sequence[Expr | Guard], first: int | None = 1) -> Answer:
        """Steps in a row, one for each condition, on which it holds.

        `first` is the first one's number. Unless that is 0 or 1, the steps before it are left open,
        and with None so is the number.
        """
        encoding = self.encoding(first)
        terms = [encoding.truth(condition, step) for step, condition in enumerate(conditions)]
        return self.solve(encoding, terms, len(conditions))

    def encoding(self, first: int | None) -> Encoding:
        return Encoding(self.context, self._space, first, self._propositions, self._binary)

    def solve(self, encoding: Encoding, terms: Sequence[Term], length: int) -> Answer:
        """The first `length` steps of a solution, as plain as a few more questions can make it."""
        terms = [*terms, *encoding.facts]
        verdict, model = self.check(terms)
        if verdict != "possible":
            return Answer(verdict)

        def prefer(*wishes: Term) -> bool:
            """Adds the wishes to the problem, if it can still be solved with them."""
            nonlocal model
            if not all(z3.is_true(model.eval(wish, True)) for wish in wishes):
                verdict, better = self.check([*terms, *wishes], BUDGET_PER_QUESTION // 4)
                if verdict != "possible":
                    return False
                model = better
            terms.extend(wishes)
            return True

        variables = [one for one in encoding.variables.values() if one.present is not None]
        for members in encoding.sets.values():
            prefer(members.count <= len(members.witnesses))
            variables.append(Variable([*chain(*members.witnesses)], members.present))
        if not prefer(*(one.present for one in variables)) and length == 1:
            for one in variables:
                prefer(one.present)
        # A value that no float holds might fall on the other side of a comparison once rounded.
        reals = [part for one in variables for part in one.parts if z3.is_real(part)]
        for part in reals:
            if all(_is_plain(model.eval(other, True)) for other in reals):
                break
            value = _fraction(model.eval(part, True))
            nearby = (Fraction(0), *(Fraction(round(value * n), n) for n in (1, 2, 16, 1024)))
            any(prefer(part == str(option)) for option in dict.fromkeys(nearby))
        return Answer(verdict, _steps(encoding, self._space, model, length))

    def check(self, terms: Sequence[Term], most: int = BUDGET_PER_QUESTION) -> tuple[Verdict, Any]:
        """The verdict on all of `terms` together, and z3's model if they are possible."""
        for method, share in (("quick", 0.05), ("polynomial", 0.2), ("long", 0.75)):
            allowed = min(int(share * most), self._budget - self._spent)
            if allowed <= 0:
                break
            if method == "polynomial":
                solver = z3.Tactic("qfnra-nlsat", self.context).solver()
            else:
                solver = z3.SimpleSolver(ctx=self.context)
                # Algebraic numbers grow without bound, so long runs must do without them.
                solver.set("arith.nl.nra", method == "quick")
            solver.set(rlimit=allowed, timeout=_LAST_RESORT_MILLISECONDS)
            solver.add(terms)
            result = solver.check()
            self._spent = max(self._spent, solver.statistics().get_key_value("rlimit count"))
            if result == z3.sat:
                return "possible", solver.model()
            if result == z3.unsat:
                return "impossible", None
            if solver.reason_unknown() == "timeout":
                self._budget = 0
        return "unknown", None


def _fraction(value: Term) -> Fraction:
    if z3.is_int_value(value):
        return Fraction(value.as_long())
    exact: Fraction = (value.approx(20) if z3.is_algebraic_value(value) else value).as_fraction()
    return exact


def _is_plain(value: Term) -> bool:
    denominator = _fraction(value).denominator
    return not z3.is_algebraic_value(value) and (1024 % denominator == 0 or 1000 % denominator == 0)


def _numbers(model: Any, parts: list[Term]) -> list[float]:
    exact = [_fraction(model.eval(part, True)) for part in parts]
    return [int(n) if n.denominator == 1 or abs(n) > 2**53 else float(n) for n in exact]


def _steps(
    encoding: Encoding, space: dict[str, Feature], model: Any, length: int
) -> tuple[Step, ...]:
    steps: tuple[Step, ...] = tuple({} for _ in range(length))
    for (name, step), (parts, present) in encoding.variables.items():
        if not 0 <= step < length:
            continue
        values = [model.eval(part, True) for part in parts]
        if present is None:
            steps[step][name] = z3.is_true(values[0])
        elif not z3.is_true(model.eval(present, True)):
            steps[step][name] = None
        elif space[name].type == "enum":
            steps[step][name] = encoding.words[values[0].as_long()]
        else:
            numbers = _numbers(model, parts)
            steps[step][name] = numbers if len(numbers) > 1 else numbers[0]
    for (name, step), members in encoding.sets.items():
        if 0 <= step < length:
            count = model.eval(members.count, True).as_long()
            points = members.filled(count, [_numbers(model, one) for one in members.witnesses])
            steps[step][name] = points if z3.is_true(model.eval(members.present, True)) else None
    return steps
