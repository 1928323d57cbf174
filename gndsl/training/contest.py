"""Which of two policies is better, by their results on the same validation seeds."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gndsl.agents.base import Trust
from gndsl.mdp.product import Ending
from gndsl.training.episodes import Episode
from gndsl.training.evaluation import Evaluation

SIGNIFICANT = 2.5
"""Standard errors."""
STRAGGLING, OUTRUN = 3, 1.5
_TIE = 1e-9

Enough = Callable[[int, Sequence[Episode]], bool]


def earns_more(one: Evaluation, other: Evaluation) -> bool:
    """Beyond chance, by a paired test on the episodes that both played."""
    pairs = zip(one.played, other.played, strict=False)
    gains = np.array([ours.payoff - theirs.payoff for ours, theirs in pairs])
    if not len(gains):  # a result from a checkpoint has only its means
        return one.mean_return > other.mean_return + abs(other.mean_return) / math.sqrt(
            one.episodes
        )
    return bool(gains.mean() > SIGNIFICANT * gains.std() / len(gains) ** 0.5 + _TIE)


def as_good(new: Evaluation, old: Evaluation, prize: float) -> bool:
    """By return, then by fewer steps. Missing the prize twice more is chance; a `fail` is not."""
    swapped = min(abs(new.succeeded - old.succeeded), 2) if new.success and old.success else 0
    if abs(new.mean_return - old.mean_return) > swapped * prize / new.episodes + _TIE:
        return new.mean_return > old.mean_return
    # Unlike the bare steps, the score does not take a quick loss for a gain.
    return (new.score, new.goals) >= (old.score, old.goals)


def stragglers(episodes: int) -> Enough:
    """Gives up on the last episodes of an early check, once many have long since succeeded."""

    def enough(steps: int, ended: Sequence[Episode]) -> bool:
        won = [one.steps for one in ended if one.ending == Ending.SUCCEEDED]
        return 4 * len(won) >= episodes and steps > STRAGGLING * won[episodes // 4 - 1]

    return enough


def outrun(holder: Evaluation) -> Enough | None:
    """Gives up on a rival that is far slower than a holder which won every episode.

    It is for nets that pay only at their end: then nothing is to be gained by taking longer.
    """
    if holder.succeeded < holder.episodes:
        return None
    longest = max(one.steps for one in holder.played)
    return lambda steps, _: steps > OUTRUN * longest


def prevails(new: Evaluation, old: Evaluation, trust: Trust, prize: float) -> bool:
    """Whether `new`, which is trusted so far, is at least as good."""
    if not trust:
        return as_good(new, old, prize)
    pairs = list(zip(new.played, old.played, strict=False))
    tied = all(abs(ours.payoff - theirs.payoff) < _TIE for ours, theirs in pairs)
    slower = all(ours.steps >= theirs.steps for ours, theirs in pairs) and new.score < old.score
    return not (earns_more(old, new) or (trust == Trust.EXACT and tied and slower))
