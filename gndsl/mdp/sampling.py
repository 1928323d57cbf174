"""Choosing a column in each row of an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Ints


def pick(rng: np.random.Generator, weights: NDArray[Any]) -> Ints:
    """A column of each row, with a chance in proportion to its weight."""
    totals = weights.cumsum(axis=1, dtype=np.float64)
    picked: Ints = (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)
    return picked


def best(scores: NDArray[Any], allowed: Bools) -> Ints:
    chosen: Ints = np.where(allowed, scores, -np.inf).argmax(axis=1)
    return chosen
