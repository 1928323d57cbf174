"""The metrics again, as a TensorBoard event file in the run folder."""

import math
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

LIVE_AFTER_SECONDS = 30
"""A short run writes its events when it ends: the import would take a real share of its time."""
GROUPS = ("validation", "training", "goal", "stuck", "ever_true", "incentive")


class EventLog:
    def __init__(self, folder: Path) -> None:
        # A resumed run adds a file, however soon it follows.
        self._file = folder.absolute() / f"events.out.tfevents.{time.time():.6f}.gndsl"
        self._rows: list[tuple[float, Mapping[str, float]]] = []

    def add(self, metrics: Mapping[str, float]) -> None:
        self._rows.append((time.time(), metrics))
        if metrics["seconds"] >= LIVE_AFTER_SECONDS:
            self.write()

    def write(self) -> None:
        """All rows so far. The file only ever grows, as a reader that follows it expects."""
        if not self._rows:
            return
        from tensorboardX.proto.event_pb2 import Event  # type: ignore[import-untyped]
        from tensorboardX.record_writer import RecordWriter  # type: ignore[import-untyped]

        events = [Event(wall_time=self._rows[0][0], file_version="brain.Event:2")]
        for when, metrics in self._rows:
            events.append(Event(wall_time=when, step=int(metrics["frames"])))
            for name, value in metrics.items():
                if name != "frames" and not math.isnan(value):
                    events[-1].summary.value.add(tag=_tag(name), simple_value=value)
        with closing(RecordWriter(str(self._file))) as writer:
            for event in events:
                writer.write(event.SerializeToString())


def _tag(column: str) -> str:
    """TensorBoard gathers its charts by what stands before a slash."""
    for group in GROUPS:
        if column.startswith(f"{group}_"):
            return f"{group}/{column.removeprefix(f'{group}_')}"
    return f"training/{column}"
