"""Which of two policies is better, by their results on the same validation seeds."""

import math

import numpy as np

from gndsl.training.evaluation import Evaluation

SIGNIFICANT = 2.5
"""Standard errors."""
_TIE = 1e-9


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
