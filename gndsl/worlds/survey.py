"""Learns an environment's interface from a short random walk through it."""

import logging
import random
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from gndsl.worlds import clock, isolation
from gndsl.worlds.adapter import DEFAULT_TIME_LIMIT
from gndsl.worlds.costs import Stopwatch
from gndsl.worlds.generators import Name, generator_states, keeping_generators, seed_generators
from gndsl.worlds.interface import Interface
from gndsl.worlds.registry import Source
from gndsl.worlds.unmodified import changes_observation, is_from_a_library
from gndsl.worlds.walks import FIRST_SEED, Transition, random_episode, snapshot
from gndsl.worlds.workers import UnsendableError, Worker, set_up
from gndsl.worlds.world import Packer, Probe, Reading
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.batch import ARRAYS
from gndsl_compiler.semantics.evaluate import Evaluator
from gndsl_compiler.semantics.layout import Layout, RowLayout
from gndsl_compiler.targets.base import Target

STEPS = 1500
SLOW_STEPS = 100
EPISODE = 50
SECONDS = 0.25
"""For a slow simulator's steps, and again for its resets. Its class may hide four times that."""
KNOWN_MARGIN = 8
"""A library's own level, or one that declares itself slow, must not sit at a class's edge."""
SLOW_LANES, PROCESS_LANES = 16, 4
SAMPLE_BYTES = 8_000_000

_NOT_FOR_WANT_OF_A_PROCESS = (ImportError, SyntaxError, TypeError, gymnasium.error.Error)

log = logging.getLogger("gndsl")


def survey(source: Source, plan: GoalNet | Target, isolated: bool = False) -> Interface:
    """`isolated` says that the environment is already known to need a process to itself."""
    if isolated:
        return _survey_elsewhere(source, plan)
    with keeping_generators():
        try:
            surveyor = _Surveyor(source, plan)
        except GndslError as error:
            if error.__cause__ is None or isinstance(error.__cause__, _NOT_FOR_WANT_OF_A_PROCESS):
                raise
            try:  # this process may hold, or have held, the one instance that is allowed
                return _survey_elsewhere(source, plan)
            except GndslError:
                raise error from error.__cause__
        with closing(surveyor):
            return surveyor.interface()


def _survey_elsewhere(source: Source, plan: GoalNet | Target) -> Interface:
    worker = Worker(set_up(source, partial(_Surveyor, source, plan, True)))
    try:
        worker.order("interface")
        found: Interface = worker.result()
        return found
    finally:
        worker.dismiss()
        worker.wait()


class _Surveyor:
    def __init__(self, source: Source, plan: GoalNet | Target, isolated: bool = False) -> None:
        self._source, self._plan = source, plan
        self._watch, self._clock = Stopwatch(), clock.Clock()
        seed_generators(FIRST_SEED)
        with self._watch.timing("make"):
            self._adapter = adapter = source.make()
        self._isolated = isolated or bool(
            adapter.env.unwrapped.metadata.get(isolation.METADATA_KEY)
        )
        self._from_library = is_from_a_library(adapter.env)
        if self._from_library or adapter.slow:
            self._watch.margin = KNOWN_MARGIN
        if adapter.has_own_view and not adapter.wrapped_view and changes_observation(adapter.env):
            log.warning(
                "This agent learned from gndsl's own view of the simulator, and keeps it: it does "
                "not see what the observation wrapper gives."
            )
        self._probe = Probe(adapter, plan.space)
        self._readings: deque[Reading] = deque()
        self._moves: list[tuple[list[float], list[float]]] = []
        self._idle: Counter[int] = Counter()
        self._has_effect: set[int] = set()
        self._results: dict[tuple[int, int], int] = {}
        self._outside: set[str] = set()
        self._repeatable = True
        self._generators: set[Name] = set()

    def close(self) -> None:
        self._adapter.close()

    def interface(self) -> Interface:
        adapter, plan = self._adapter, self._plan
        actions = adapter.action_names()
        first = self._reset(FIRST_SEED)
        adapter.hasten()
        arrays, declared = adapter.arrays(), adapter.declared_time_limit()
        if not arrays:
            raise GndslError("The observation holds no numbers, and gndsl's agents read no text.")
        reach = adapter.reach()
        self._readings = deque([first], 1 + SAMPLE_BYTES // (1 + len(first[0])))
        self._walk(first)
        limit = self._time_limit(declared)
        isolated = self._isolated or not self._takes_company()
        withheld = set(self._idle) - self._has_effect
        if RowLayout.of(plan).history:
            # With `steps` or `prev`, standing still can count, so one way to do that stays.
            withheld -= {action for action, _ in self._idle.most_common(1)}
        costs, lanes = self._watch.costs, adapter.lanes
        if isolated or costs.slow:
            lanes = min(lanes, PROCESS_LANES if isolated or costs.very_slow else SLOW_LANES)
        interface = Interface(
            arrays=arrays,
            actions=tuple(actions),
            dimensions=adapter.actions.dimensions,
            levels=adapter.actions.levels,
            always_offered=tuple(action not in withheld for action in range(len(actions))),
            repeatable=self._repeatable or adapter.repeatable,
            reach=reach,
            stride=adapter.stride or _stride(plan, np.array(self._moves, np.float64)),
            turn=adapter.turn,
            lanes=lanes,
            slow=adapter.slow or costs.slow,
            costs=costs if costs.slow else adapter.costs,
            isolated=isolated,
            generators=tuple(sorted(self._generators)),
            wrapped_view=adapter.wrapped_view,
            partial=adapter.partial,
            needs_memory=adapter.needs_memory(),
            **limit,
        )
        if interface.found_limit:
            adapter.offer_as(interface)
            interface = interface.model_copy(update={"reach": adapter.reach()})
        for name in sorted(self._outside):
            log.warning("The observation `%s` took a value outside its declared space.", name)
        _check_values(interface, self._readings)
        return interface

    def _reset(self, seed: int) -> Reading:
        with self._watch.timing("reset"):
            return self._probe.reset(seed)

    def _steps_allowed(self) -> int:
        return self._watch.costs.afford(
            "step", SECONDS, 3, SLOW_STEPS if self._adapter.slow else STEPS
        )

    def _walk(self, first: Reading) -> None:
        """Its length follows the costs as they are measured, and it times two resets at least."""
        rng, watch = random.Random(0), self._watch
        for resets in count(1):
            untouched = generator_states()
            episode = random_episode(self._probe, first, rng)
            for steps in count(1):
                with watch.timing("step"):
                    moved = next(episode)
                self._take(moved)
                self._clock.note(steps, moved.terminated, moved.truncated)
                done = len(self._moves) >= self._steps_allowed()
                # Where resets are dear, the few episodes run on.
                stale = len(self._moves) % EPISODE == 0 and (resets == 1 or not watch.costs.reset)
                if moved.terminated or moved.truncated or done or stale:
                    break
            touched = generator_states()
            self._generators |= {name for name in touched if touched[name] != untouched[name]}
            if resets > 1 and (done or resets >= watch.costs.afford("reset", SECONDS, 2, STEPS)):
                return
            first = self._reset(FIRST_SEED + len(self._moves))

    def _take(self, moved: Transition) -> None:
        before, action, after, terminated, _ = moved
        self._readings.append(after)
        self._moves.append((before[1], after[1]))
        if len(self._moves) < EPISODE or len(self._moves) % 16 == 0:  # it costs several steps
            self._outside.update(self._adapter.outside_its_space())
        was, now = snapshot(before), snapshot(after)
        if before[2] >> action & 1:
            self._idle[action] += 1
            changed = was != now or terminated or self._adapter.reward
            if changed and not self._adapter.moves_by_itself:
                self._has_effect.add(action)
        self._repeatable &= self._results.setdefault((was, action), now) == now

    def _time_limit(self, declared: int | None) -> dict[str, Any]:
        found, costs = self._clock, self._watch.costs
        if self._from_library:
            return clock.Clock().verdict(declared or DEFAULT_TIME_LIMIT)
        if not (costs.reset or costs.step):
            clock.search(self._probe, found)
        if not (declared or found.limit) and (named := clock.named_limit(self._probe)):
            found.suppose(named)
        return found.verdict(declared)

    def _takes_company(self) -> bool:
        """Whether a second copy can live beside the first, with neither disturbed."""
        adapter, costs, space = self._adapter, self._watch.costs, self._plan.space
        trial = None
        slow_calls = costs.model_copy(update={"make": 0})  # `make` has had but one sample
        if adapter.runs_user_code and not (slow_calls.very_slow and self._is_sendable()):
            episodes = costs.afford("reset", SECONDS / 4, 1, 1 if costs.step else 4)
            first = Probe(adapter, space, self._generators)
            trial = isolation.Trial(first, episodes, max(self._steps_allowed() // 2, 2))
        with ExitStack() as stack:
            try:
                with self._watch.timing("make"):
                    second = self._source.make()
            except (GndslError, SystemExit):
                return False
            if second.env.unwrapped is adapter.env.unwrapped:
                if isinstance(self._source.env, str | type):
                    return False  # a singleton
                raise GndslError(
                    "`env` returned the same environment twice. gndsl runs many copies, so each "
                    "call must make a new one, as `env=lambda: MyEnv()` does."
                )
            stack.callback(second.close)
            try:
                return not (trial and trial.is_disturbed_by(Probe(second, space, self._generators)))
            except (GndslError, SystemExit):
                return False

    def _is_sendable(self) -> bool:
        """If so, a very slow simulator gets a process for each copy, whatever a trial would say."""
        try:
            set_up(self._source, self._source.make)
        except UnsendableError:
            return False
        return True


def _stride(plan: GoalNet | Target, moves: NDArray[np.float64]) -> float:
    """One of the agent's longer steps, from [steps, before and after, features]. Jumps are rare."""
    layout = RowLayout(Layout(plan.space), [plan.agent] if plan.agent else [])
    if plan.agent is None or layout.history:
        return 1.0
    readers = Evaluator(layout, ARRAYS).components(plan.agent)[:2]
    with np.errstate(all="ignore"):
        across, along = (read(moves[:, 1].T) - read(moves[:, 0].T) for read in readers)
    lengths = np.atleast_1d(np.hypot(across, along))
    lengths = lengths[np.isfinite(lengths) & (lengths > 0)]
    return float(np.quantile(lengths, 0.8, method="lower")) if len(lengths) else 1.0


def _check_values(interface: Interface, readings: Sequence[Reading]) -> None:
    records = Packer(interface)(readings).observation
    for name, described in interface.arrays.items():
        values = records[name]
        if described.dtype == "float32" and not np.isfinite(values).all():
            log.warning(
                "The observation `%s` holds a NaN or an infinity. The agent cannot tell it from "
                "an average value.",
                name,
            )
