"""Notices that a world which was given a table has too many states for one."""

from gndsl.agents.experience import Trainer
from gndsl.mdp.product import Ints, ProductState, Step

MOST_READINGS = 4
"""Different rows of features for one observation, on average."""
EVIDENCE = 400


class OutgrownError(Exception):
    """Training should start again, with networks."""


class TableWatch(Trainer):
    """The features are part of a table's key, and may say far more than the observation does.

    That shows in two ways: observations have many readings each, or one that an earlier episode
    met nearly always comes with a new reading. The second shows long before a large world is known.
    """

    def __init__(self, lanes: int) -> None:
        self._episodes, self._begun = [0] * lanes, 0
        self._met_in: dict[bytes, int] = {}
        self._readings: set[tuple[bytes, bytes]] = set()
        self._returns = self._surprises = 0

    def begin(self, lanes: Ints) -> None:
        for lane in lanes.tolist():
            self._begun = self._episodes[lane] = self._begun + 1

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        after = step.after
        for lane, record, row in zip(lanes.tolist(), after.observation, after.rows, strict=True):
            seen, episode, known = record.tobytes(), self._episodes[lane], len(self._readings)
            self._readings.add((seen, row.tobytes()))
            if self._met_in.get(seen, episode) != episode:
                self._returns += 1
                self._surprises += len(self._readings) > known
            self._met_in[seen] = episode
        varied = len(self._readings) > MOST_READINGS * len(self._met_in) + EVIDENCE
        unforeseen = self._surprises > max(self._returns * (1 - 1 / (MOST_READINGS + 1)), EVIDENCE)
        if varied or unforeseen:
            raise OutgrownError
