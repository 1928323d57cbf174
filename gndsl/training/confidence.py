"""Means over seeds, with their uncertainty."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from scipy.special import stdtrit  # type: ignore[import-untyped]


class Estimate(NamedTuple):
    """A mean and half the width of its 95% interval, by Student's t. One seed gives no width."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Estimate":
        """NaN stands for a missing value."""
        known = [float(value) for value in values if not math.isnan(value)]
        if len(known) < 2:
            return cls(known[0] if known else math.nan, math.nan)
        mean, count = fmean(known), len(known)
        # `statistics.stdev` works in exact fractions, which is slow for every point of a curve.
        error = math.dist(known, [mean] * count) / math.sqrt(count * (count - 1))
        return cls(mean, float(stdtrit(count - 1, 0.975)) * error)

    def __format__(self, form: str) -> str:
        if math.isnan(self.mean):
            return "-"
        margin = "" if math.isnan(self.margin) else f" ± {self.margin:{form}}"
        return f"{self.mean:{form}}{margin}"


def headline_measures(continuing: bool) -> dict[str, str]:
    """The figures of an evaluation that a table shows, each with its format."""
    judged = {} if continuing else {"success": ".1%", "score": ".3f"}
    return judged | {"return": ".3f", "steps": ".1f"}
