"""Frames at which a label had just changed. They stand for places that a plan has yet to reach."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.literals import as_flags, as_sets
from gndsl.mdp.product import Bools, Ints, ProductState

MOST_FRAMES, MOST_BYTES = 1024, 4 << 20
FEWEST_ALIKE, MOST_ALIKE = 4, 64


class Arrivals(Checkpointable):
    def __init__(self, vocabulary: Vocabulary, blank: ProductState) -> None:
        self._vocabulary, self._width = vocabulary, blank.rows.shape[1]
        self.capacity = min(MOST_FRAMES, max(MOST_BYTES // sum(a.nbytes for a in blank), 32))
        self.keep(blank.take(np.zeros(0, np.intp)), np.zeros((0, vocabulary.size), bool))

    def __len__(self) -> int:
        return len(self.changes)

    def keep(self, frames: ProductState, changes: Bools) -> None:
        """`changes` is [n, literals]: those that became true at each frame."""
        rows = frames.rows[:, : self._width].copy()
        self.frames = frames._replace(rows=rows, progress=np.zeros_like(frames.progress))
        self.changes, self.labels = changes, self._vocabulary.labels(rows)
        self._ranks: dict[tuple[int, int, int], NDArray[Any]] = {}

    def distinct(self) -> set[int]:
        """Their labels."""
        return set(as_sets(self.labels))

    def like(self, label: int, place: int, reach: int, known: int) -> Ints:
        """The frames that are most like having just reached `place`, with this label.

        It matters most that the literals to `reach` next are as the label has them.
        """
        size = self._vocabulary.size
        if (label, place, known) not in self._ranks:
            if len(self._ranks) > MOST_FRAMES:
                self._ranks.clear()
            true, arrived = as_flags([label & known, place], size)
            elsewhere = ~self.changes[:, arrived].any(axis=1)
            self._ranks[label, place, known] = size * elsewhere - self.labels[:, true].sum(axis=1)
        (wanted,) = as_flags([reach], size)
        unlike = self.labels[:, wanted].all(axis=1) != (not reach & ~label)
        ranks = self._ranks[label, place, known] + 3 * size * unlike
        best = np.flatnonzero(ranks == ranks.min())
        if len(best) < FEWEST_ALIKE:
            best = ranks.argsort(kind="stable")[:FEWEST_ALIKE]
            best = best[ranks[best] < ranks.min() + size // 2]
        return best[:MOST_ALIKE]

    def state(self) -> Arrays:
        frames, n = self.frames, len(self)
        raw = frames.observation.view(np.uint8).reshape(n, frames.observation.itemsize)
        return frames._asdict() | {"observation": raw, "changes": self.changes}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """In a world whose map has another size, the frames are of no use."""
        record = self.frames.observation.dtype
        if state["observation"].shape[1] == record.itemsize:
            fields = {name: np.array(state[name]) for name in ProductState._fields}
            fields["observation"] = fields["observation"].reshape(-1).view(record)
            self.keep(ProductState(**fields), np.array(state["changes"]))
