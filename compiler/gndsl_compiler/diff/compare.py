"""Searches ever more exactly, until it finds no difference or one that both specs replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from gndsl_compiler.diff.pairing import Pairing
from gndsl_compiler.diff.product import Product
from gndsl_compiler.diff.search import Precision, Search
from gndsl_compiler.diff.unroll import shortest_trace
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import walk
from gndsl_compiler.semantics.progress import StepResult
from gndsl_compiler.semantics.solver import Solver, Step
from gndsl_compiler.semantics.symbolic_logic import Guard, TooLarge, node_limit
from gndsl_compiler.semantics.values import FeatureError

MAX_SOLVED_TOGETHER = 2_000


@dataclass(frozen=True)
class Alike:
    """Proved: on every trace the two pay the same rewards and end the same way."""


@dataclass(frozen=True)
class Different:
    """A shortest trace that tells the two apart, and what each does on each of its steps."""

    trace: list[Step]
    old: list[StepResult]
    new: list[StepResult]


@dataclass(frozen=True)
class Undecided:
    reason: str


def compare(old: GoalNet, new: GoalNet) -> Alike | Different | Undecided:
    """Features are paired by their fact. The names of goals and features do not matter."""
    try:
        with node_limit():
            pairing = Pairing(old, new)
            product = Product(pairing)
            if product.same_net():
                return Alike()
            result = _Comparison((old, new), pairing, product, binary=False).run()
            if isinstance(result, Alike) and _rounds(product):
                # `n * 0.1 > 0.3` and `n > 3` are alike on paper, but floats tell them apart at 3.
                again = _Comparison((old, new), pairing, product, binary=True).run()
                return again if isinstance(again, Different) else result
            return result
    except TooLarge as error:
        return Undecided(f"the specs are too large to compare: {error}")


def _rounds(product: Product) -> bool:
    """Whether some proposition calculates with a constant that no float holds exactly."""
    return any(
        arg.value is not None and Fraction(arg.value) != Fraction(repr(arg.value))
        for proposition in product.propositions.exprs
        for part in walk(proposition)
        if part.type != "bool"
        for arg in part.args
    )


class _Comparison:
    def __init__(
        self, nets: tuple[GoalNet, GoalNet], pairing: Pairing, product: Product, binary: bool
    ) -> None:
        self._nets, self._pairing, self._product = nets, pairing, product
        self._solver = Solver(pairing.space, product.propositions, binary=binary)
        self._search = Search(self._product, self._solver)
        self._example = cache(self._find_example)

    def run(self) -> Alike | Different | Undecided:
        precision = Precision()
        while True:
            path = self._search.shortest(precision)
            if path is None:
                return Alike()
            # Steps are mostly independent, and far easier to solve one at a time.
            found = self._replay([self._example(guard) for guard in path])
            if found is None and len(path) <= MAX_SOLVED_TOGETHER:
                found = self._replay(self._solver.trace(path).steps)
            if found:
                return found
            if not precision.arithmetic:
                precision = Precision(arithmetic=True)
            elif not precision.horizon or (
                self._search.counts_steps and precision.horizon < len(path)
            ):
                precision = Precision(arithmetic=True, horizon=4 * len(path))
            else:
                return self._exactly(len(path))

    def _exactly(self, at_least: int) -> Alike | Different | Undecided:
        verdict, steps = shortest_trace(self._product, self._solver, at_least)
        if verdict == "impossible":
            return Alike()
        if verdict == "unknown":
            return Undecided("the solver's budget ran out before a proof or a difference was found")
        reason = "they differ in exact arithmetic, but no trace of floats was found to show it"
        return self._replay(steps) or Undecided(reason)

    def _find_example(self, guard: Guard) -> Step:
        propositions = self._product.propositions
        if propositions.reads_only_flags(guard):
            values = propositions.example(guard).items()
            return {propositions.exprs[index].name or "": value for index, value in values}
        return next(iter(self._solver.trace([guard], first=None).steps), {})

    def _replay(self, steps: Sequence[Step]) -> Different | None:
        """The difference, if the two nets themselves show one on these values of their facts."""
        old, new = (net.start() for net in self._nets)
        found, rounded = Different([], [], []), self._product.rounded
        for step in steps:
            line = self._pairing.line(step)
            try:
                ours, theirs = old.step(line), new.step(line)
            except FeatureError:  # the solver chose a number beyond the range of floats
                return None
            found.trace.append(line)
            found.old.append(ours)
            found.new.append(theirs)
            if (ours.status, rounded(ours.reward)) != (theirs.status, rounded(theirs.reward)):
                return found
        return None
