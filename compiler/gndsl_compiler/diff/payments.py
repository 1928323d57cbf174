"""On which steps two outcomes pay differently."""

from collections import Counter

from gndsl_compiler.plan import Expr, Plan, amounts
from gndsl_compiler.semantics.rule import Outcome
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions, TooLarge, spelling
from gndsl_compiler.targets.rewards import Rounding

# Each amount that may be absent doubles the sums to compare.
MAX_SUMS = 64


class Payments:
    def __init__(self, old: Plan, new: Plan, propositions: Propositions) -> None:
        self._propositions, self.rounded = propositions, Rounding(old, new)
        # For each plan, the spelling of each of its amounts, and last that of its `step`.
        paid = [(*amounts(plan), plan.rewards.step) for plan in (old, new)]
        self._spellings = [[spelling(amount) for amount in some] for some in paid]
        self._exprs = {spelling(amount): amount for some in paid for amount in some}
        self._known: dict[object, Guard] = {}

    def differ(self, ours: Outcome, theirs: Outcome) -> Guard:
        key = ours.reward, ours.earns, theirs.reward, theirs.earns
        if key not in self._known:
            old, new = (
                Counter(spellings[index] for index in (*outcome.earns, -1))
                for spellings, outcome in zip(self._spellings, (ours, theirs), strict=True)
            )
            # What both pay is left out.
            self._known[key] = self._unequal(
                self._sums(ours.reward, old - new), self._sums(theirs.reward, new - old)
            )
        return self._known[key]

    def _unequal(self, ours: list[tuple[Guard, Expr]], theirs: list[tuple[Guard, Expr]]) -> Guard:
        propositions, differs = self._propositions, self._propositions.false
        for our_guard, our_pay in ours:
            for their_guard, their_pay in theirs:
                if our_pay == their_pay or not (both := our_guard & their_guard).satisfiable():
                    continue
                if not our_pay.op == their_pay.op == "const":
                    both &= propositions.guard(Expr("ne", "bool", (our_pay, their_pay)))
                differs |= both
        return differs

    def _sums(self, fixed: float, spellings: Counter[str]) -> list[tuple[Guard, Expr]]:
        """What a step can pay, and when. An amount that is absent pays nothing."""
        sums: list[tuple[Guard, tuple[Expr, ...]]] = [(self._propositions.true, ())]
        for amount in (self._exprs[one] for one in spellings.elements()):
            if amount.value is not None:
                fixed += amount.value
                continue
            present = self._presence(amount)
            options = [(guard & present, (*terms, amount)) for guard, terms in sums]
            options += [(guard & ~present, terms) for guard, terms in sums]
            sums = [option for option in options if option[0].satisfiable()]
            if len(sums) > MAX_SUMS:
                raise TooLarge(f"one step can pay more than the limit of {MAX_SUMS} sums")
        number = Expr("const", "float", value=self.rounded(fixed))
        return [
            (g, Expr("add", "float", (*terms, number)) if terms else number) for g, terms in sums
        ]

    def _presence(self, amount: Expr) -> Guard:
        """Arithmetic is present where all that it reads is. A flag always counts as 0 or 1."""
        if amount.op in ("feature", "prev", "count", "distance"):
            return self._propositions.guard(Expr("exists", "bool", (amount,)))
        present = self._propositions.true
        for arg in () if amount.op == "number" else amount.args:
            present &= self._presence(arg)
        return present
