"""Equivalence checking: searches the product of two nets for a step on which they differ.

The search refines an abstraction (Clarke and others, 2000). Each round allows every real trace and
some more, so a round that finds nothing proves the specs alike. What it does find is replayed on
the specs themselves, and if it is not real the next round knows more: arithmetic and the past, then
the clock for longer, and at last everything, by bounded model checking.

`when n > 1` against `when n >= 2`: the first round takes the two as independent, and finds a step
with one and not the other. The solver has no such step, and the second round finds nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from gndsl_compiler.diff.pairing import Pairing
from gndsl_compiler.diff.product import Product, Question
from gndsl_compiler.diff.unroll import shortest_trace
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import walk
from gndsl_compiler.semantics.progress import StepResult
from gndsl_compiler.semantics.solver import Solver, Step
from gndsl_compiler.semantics.symbolic_budget import Budget, TooLarge
from gndsl_compiler.semantics.symbolic_clock import Clock
from gndsl_compiler.semantics.symbolic_logic import Guard, node_limit
from gndsl_compiler.semantics.symbolic_search import Search
from gndsl_compiler.semantics.trace_lines import RESET, TERMINATED, play_line
from gndsl_compiler.semantics.values import FeatureError

MAX_MOVES = 400_000
MAX_TRACE = 100_000
MAX_SOLVED_TOGETHER = 2_000


@dataclass(frozen=True)
class Alike:
    """Proved: on every trace the two pay the same rewards and end the same way."""


@dataclass(frozen=True)
class Different:
    """The lines of a trace that tells the two apart, and what each does on each of its steps.

    A line that gives the state at reset is no step.
    """

    trace: list[Step]
    old: list[StepResult]
    new: list[StepResult]


@dataclass(frozen=True)
class Undecided:
    reason: str


Result = Alike | Different | Undecided


def compare(old: GoalNet, new: GoalNet, *, single_flags_first: bool = False) -> Result:
    """Features are paired by their fact. The names of goals and features do not matter.

    The trace is a shortest one of the plainest kind that shows a difference: with steps alone, or
    else with a state at reset, or else with an environment that terminates. `single_flags_first`
    puts before all those a trace on which at most one flag holds on each step.
    """
    try:
        with node_limit():
            pairing = Pairing(old, new)
            product = Product(pairing)
            if product.same_net():
                return Alike()
            doubt: Undecided | None = None
            for question in product.questions(single_flags_first):
                result = _Comparison((old, new), pairing, product, question, binary=False).run()
                if isinstance(result, Alike) and _rounds(product):
                    # `u * 0.1 > 0.3` and `u > 3` are alike on paper, but floats tell them apart.
                    again = _Comparison((old, new), pairing, product, question, binary=True).run()
                    result = again if isinstance(again, Different) else result
                if isinstance(result, Different):
                    return result
                if isinstance(result, Undecided) and not question.single_flags:
                    doubt = doubt or result
            return doubt or Alike()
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
        self,
        nets: tuple[GoalNet, GoalNet],
        pairing: Pairing,
        product: Product,
        question: Question,
        binary: bool,
    ) -> None:
        self._nets, self._pairing, self._question = nets, pairing, question
        self._system, self._propositions = product.asking(question), product.propositions
        self._solver = Solver(pairing.space, product.propositions, binary=binary)
        self._budget = Budget(MAX_MOVES)
        self._verdicts: dict[Guard, bool] = {}
        self._examples: dict[Guard, Step] = {}

    def run(self) -> Result:
        clock, horizon = None, 0
        while True:
            path = self._shortest(clock)
            if path is None:
                return Alike()
            for lines in self._candidates(path):
                if found := self._replay(lines):
                    return found
            steps = len(path) - self._question.reset
            if clock and (not clock.free or horizon >= steps):
                return self._exactly(steps)
            horizon = 4 * steps
            clock = Clock(self._propositions, horizon)

    def _shortest(self, clock: Clock | None) -> list[Guard] | None:
        """A guard for each line of a shortest path to a difference, or None if there is none."""
        possible = self._possible if clock else Guard.satisfiable
        search = Search(self._system, self._propositions, possible, clock, self._budget)
        reset, start = self._question.reset, self._system.start
        for visit in search.run(search.resets(start) if reset else search.unreset(start)):
            if visit.state is None:
                if visit.step > MAX_TRACE:
                    raise TooLarge(f"a trace would pass the limit of {MAX_TRACE:,} steps")
                (first, _), *runs = visit.runs()
                return [first] * reset + [guard for guard, count in runs for _ in range(count)]
        return None

    def _possible(self, guard: Guard) -> bool:
        if guard not in self._verdicts:
            self._verdicts[guard] = guard.satisfiable() and (
                self._propositions.reads_only_flags(guard)
                or self._solver.possible(guard) != "impossible"
            )
        return self._verdicts[guard]

    def _candidates(self, path: list[Guard]) -> Iterator[Sequence[Step]]:
        # Steps are mostly independent, and far easier to solve one at a time.
        yield [self._example(guard) for guard in path]
        if len(path) <= MAX_SOLVED_TOGETHER:
            yield self._solver.trace(path, first=0 if self._question.reset else 1).steps

    def _exactly(self, at_least: int) -> Result:
        verdict, steps = shortest_trace(self._system, self._solver, at_least, self._question.reset)
        if verdict == "impossible":
            return Alike()
        if verdict == "unknown":
            return Undecided("the solver's budget ran out before a proof or a difference was found")
        reason = "they differ in exact arithmetic, but no trace of floats was found to show it"
        return self._replay(steps) or Undecided(reason)

    def _example(self, guard: Guard) -> Step:
        propositions = self._propositions
        if guard not in self._examples:
            values = propositions.example(guard).items()
            step = {propositions.exprs[index].name or "": value for index, value in values}
            if not propositions.reads_only_flags(guard):
                step = next(iter(self._solver.trace([guard], first=None).steps), {})
            self._examples[guard] = step
        return self._examples[guard]

    def _replay(self, steps: Sequence[Step]) -> Different | None:
        """The difference, if the two nets themselves show one on these values of their facts."""
        old, new = (net.start() for net in self._nets)
        found, rounded = Different([], [], []), self._system.rounded
        for number, step in enumerate(steps):
            line = self._pairing.line(step)
            if self._question.reset and not number:
                line = {RESET: True, **line}
            elif self._question.terminates and number == len(steps) - 1:
                line[TERMINATED] = True
            try:
                ours, theirs = (play_line(one, line, first=not number) for one in (old, new))
            except FeatureError:  # the solver chose a number beyond the range of floats
                return None
            found.trace.append(line)
            if ours and theirs:
                found.old.append(ours)
                found.new.append(theirs)
                if (ours.status, rounded(ours.reward)) != (theirs.status, rounded(theirs.reward)):
                    return found
        return None
