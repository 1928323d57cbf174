"""Checks a spec against an environment, by short episodes of random actions."""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, redirect_stdout

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.costs import Stopwatch
from gndsl.worlds.facts import Labelling, LabellingError
from gndsl.worlds.generators import keeping_generators
from gndsl.worlds.registry import Source
from gndsl.worlds.user_errors import reporting_user_errors
from gndsl_compiler.diagnostics import Diagnostic, Severity, Span
from gndsl_compiler.lint.rules import NEVER_SEEN, TRUE_AT_RESET
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Feature, features_read
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.semantics.values import flatten

EPISODES = 20
SLOW_EPISODES = 3
STEPS = 100
SECONDS = 2.0


def check_in(source: Source, net: GoalNet) -> list[Diagnostic]:
    # What an environment prints must not get into a report that a program reads.
    with redirect_stdout(sys.stderr), keeping_generators(), closing(source.make()) as adapter:
        play = _RandomPlay(adapter, net)
        most, watch, seed = SLOW_EPISODES if adapter.slow else EPISODES, Stopwatch(), 0
        while seed < watch.costs.afford("reset", SECONDS, SLOW_EPISODES, most):
            # A whole episode is timed, so that slow steps count too.
            with reporting_user_errors(f"random play with seed {seed}"), watch.timing("reset"):
                play.episode(seed)
            seed += 1
    return list(play.findings())


class _RandomPlay:
    """Tests every goal on every step, next or not, since random play seldom gets far in a net."""

    def __init__(self, adapter: Adapter, net: GoalNet) -> None:
        self._adapter, self._net = adapter, net
        self._layout = RowLayout.of(net, whole_sets=True)
        evaluator = Evaluator(self._layout, SCALAR)
        self._history = evaluator.history()
        self._tests = {goal.when: evaluator.reader(net.predicates[goal.when]) for goal in net.goals}
        # One labelling for each feature, so that one that fails hides no other.
        self._labellings: dict[str, Labelling] = {}
        self._unreadable: dict[str, str] = {}
        self._present: set[str] = set()
        self._at_reset: Counter[int] = Counter()
        self._seen: set[int] = set()
        self._episodes = self._steps = 0

    def episode(self, seed: int) -> None:
        adapter, env = self._adapter, self._adapter.env
        env.action_space.seed(seed)
        adapter.begin(*adapter.reset_env(seed))
        self._episodes += 1
        row = self._features(at_reset=True)
        row += [math.nan] * (self._layout.width - len(row))
        for column, at_reset, _ in self._history:
            row[column] = at_reset(row)
        self._at_reset.update(when for when, test in self._tests.items() if test(row))
        for _ in range(STEPS):
            terminated, truncated = adapter.step_at_random()
            self._steps += 1
            row = self._features() + [read(row) for _, _, read in self._history]
            self._seen.update(when for when, test in self._tests.items() if test(row))
            if terminated or truncated:
                return

    def _features(self, at_reset: bool = False) -> list[float]:
        return [value for feature in self._net.space for value in self._read(feature, at_reset)]

    def _read(self, feature: Feature, at_reset: bool) -> list[float]:
        name = feature.name
        if name not in self._unreadable:
            try:
                if name not in self._labellings:
                    self._labellings[name] = Labelling([feature], self._adapter.fact, True)
                values = self._labellings[name](at_reset)
            except LabellingError as error:
                self._unreadable[name] = str(error)
            else:
                if not math.isnan(values[0]):
                    self._present.add(name)
                return values
        return flatten(feature, None)

    def findings(self) -> Iterator[Diagnostic]:
        net = self._net
        played = f"{self._steps:,} random steps"
        for name, span in net.spans.features.items():
            if name in self._unreadable:
                yield from net.feature_error(name, self._unreadable[name]).diagnostics
            elif name not in self._present:
                message = f"`{name}` was absent on all of {played}"
                yield self._at(span, NEVER_SEEN.code, "note", message, "check its `from`")
        first = net.start().next
        for goal, span in zip(net.goals, net.spans.goals, strict=True):
            if not features_read(net.predicates[goal.when]).isdisjoint(self._unreadable):
                continue
            # A later goal may well begin true, as coming home does, and so may a setback.
            is_first, times = goal.name in first, self._at_reset[goal.when]
            if times and (is_first or not goal.event):
                message = f"`{goal.name}` is true at reset in {times} of {self._episodes} episodes"
                hint = "this is fine if the goals before it make it false"
                if is_first:
                    hint = "it is a first goal, so the agent achieves it by doing nothing"
                severity: Severity = "warning" if is_first and times == self._episodes else "note"
                yield self._at(span, TRUE_AT_RESET.code, severity, message, hint)
            elif goal.when not in self._seen:
                message = f"`{goal.name}` was never seen true in {played}"
                hint = "this is fine if it is too hard to achieve by chance"
                yield self._at(span, NEVER_SEEN.code, "note", message, hint)

    def _at(self, span: Span, code: str, severity: Severity, message: str, hint: str) -> Diagnostic:
        return Diagnostic.at(span, self._net.sources[span.file], code, message, hint, severity)
