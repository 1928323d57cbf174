"""The values of a set that the heuristic solver tries."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gndsl_compiler.plan import SETS, WIDTHS, Feature
from gndsl_compiler.semantics.values import flatten

Points = list[list[float]]


def members_of(columns: Sequence[Any]) -> Points:
    """From a set's two columns in a row."""
    count, members = columns
    return members.T.tolist() if count > 0 else []


def other_sets(
    feature: Feature, now: Points, spare: float, counts: Iterable[int], places: Points
) -> Iterator[list[Any]]:
    """The columns of sets like `now`: with a member at one of `places`, or of another size.

    New members that are wanted nowhere lie at `spare` on each axis.
    """
    far = [spare] * WIDTHS[SETS[feature.type]]
    options: list[Points | None] = []
    for place in places:
        options += [[*now[:-1], place], [place, *now]]
    options += [[far] * len(now)]
    options += [(now + [far] * count)[:count] for count in counts if 0 <= count <= feature.most]
    for option in [*options, [], None]:
        if option is None or len(option) <= feature.most:
            yield flatten(feature, option)
