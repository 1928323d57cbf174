"""Learns an environment's interface from a short random walk through it."""

import logging
import random
from array import array
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.interface import Interface
from gndsl.worlds.registry import Source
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
SAMPLE_BYTES = 8_000_000
FIRST_SEED = 1_500_000_000  # apart from the seeds of training, validation and evaluation

log = logging.getLogger("gndsl")


def survey(source: Source, plan: GoalNet | Target) -> Interface:
    with closing(source.make()) as adapter:
        actions = adapter.action_names()
        probe = Probe(adapter, plan.space)
        before = probe.reset(FIRST_SEED)
        adapter.hasten()
        arrays, reach = adapter.arrays(), adapter.reach()
        if not arrays:
            raise GndslError("The observation holds no numbers, and gndsl's agents read no text.")
        readings = deque([before], 1 + SAMPLE_BYTES // (1 + len(before[0])))
        rng = random.Random(0)
        idle: Counter[int] = Counter()
        has_effect: set[int] = set()
        repeatable = True
        results: dict[tuple[int, int], int] = {}
        moves = []
        for step in range(1, (SLOW_STEPS if adapter.slow else STEPS) + 1):
            action = rng.randrange(len(actions))
            after, terminated, truncated = probe.step(action)
            readings.append(after)
            moves.append((before[1], after[1]))
            was, now = _snapshot(before), _snapshot(after)
            if before[2] >> action & 1:
                idle[action] += 1
                if was != now or terminated or adapter.reward:
                    has_effect.add(action)
            repeatable &= results.setdefault((was, action), now) == now
            before = after
            if terminated or truncated or step % EPISODE == 0:
                before = probe.reset(FIRST_SEED + step)
    withheld = set(idle) - has_effect
    if RowLayout.of(plan).history:
        # With `steps` or `prev`, standing still can count, so one way to do that stays.
        withheld -= {action for action, _ in idle.most_common(1)}
    interface = Interface(
        arrays=arrays,
        actions=tuple(actions),
        always_offered=tuple(action not in withheld for action in range(len(actions))),
        repeatable=repeatable or adapter.repeatable,
        reach=reach,
        stride=adapter.stride or _stride(plan, np.array(moves, np.float64)),
        turn=adapter.turn,
        lanes=adapter.lanes,
        slow=adapter.slow,
    )
    _check_values(interface, readings)
    return interface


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
        if described.kind == "category" and not ((values >= 0) & (values < described.size)).all():
            log.warning("The observation `%s` took a value outside its declared space.", name)
        if described.dtype == "float32" and not np.isfinite(values).all():
            log.warning(
                "The observation `%s` holds a NaN or an infinity. The agent cannot tell it from "
                "an average value.",
                name,
            )


def _snapshot(reading: Reading) -> int:
    """A hash, since a walk's images could take gigabytes."""
    return hash((reading[0], array("d", reading[1]).tobytes()))
