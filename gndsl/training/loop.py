"""The training loop."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.assembly import Assembly
from gndsl.agents.base import Learner
from gndsl.agents.builders import spent_test
from gndsl.checkpointable import Arrays, Checkpointable, json_array, keyed
from gndsl.mdp.task import Task
from gndsl.runs.contradictions import MAY_CHANGE
from gndsl.runs.folder import CHECKPOINT, RunFolder
from gndsl.runs.manifest import recipe_fields
from gndsl.runs.storage import load_arrays, reading, save_arrays, writing
from gndsl.training.diagnosis import Watch
from gndsl.training.episodes import PATIENCE, Episodes
from gndsl.training.events import EventLog
from gndsl.training.seeds import training_seeds
from gndsl.training.signals import AbandonedError, StopRequests
from gndsl.training.status import Status, Stop
from gndsl.training.validators import validator_of
from gndsl.worlds.clock import ClockedWorld, clock_of
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.world import SOLVED
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.spec_text import quoted

FRAME_CAP = 2_000_000
"""Where training with no budget stops at the latest."""
REPORT_SECONDS = 0.1
UNSEEN_AFTER = 50_000
FIRST_CHECK_SHARE = 0.1
"""The most of a time budget that is set aside for a check whose cost is only a guess."""

log = logging.getLogger("gndsl")


class Training(Checkpointable):
    """Its state is a checkpoint. Restoring one starts new episodes in every lane."""

    saved = keyed(
        "_learner", "_validator", "_watch", "_frames", "_episodes", "_seeds_used", "_checked"
    )

    def __init__(
        self,
        folder: RunFolder,
        source: Source,
        learner: Learner,
        task: Task,
        report: Callable[[Status], None] | None,
        signals: StopRequests,
    ) -> None:
        self._folder, self._learner, self._task, self._report = folder, learner, task, report
        self.signals, self._clock = signals, clock_of(task.interface)
        space, interface = task.plan.space, task.interface.model_copy(update={"clock": "declared"})
        self._world = open_world(source, (*space, SOLVED), interface, signals.interruptible)
        self._spare_world = open_world(source, space, interface)
        if self._clock:
            self._world = ClockedWorld(self._world, self._clock, scouts=True)
            self._spare_world = ClockedWorld(self._spare_world, self._clock, scouts=False)
        self._validator = validator_of(folder, task, self._spare_world)
        self._watch, self._events = Watch(task, self._world.size), EventLog(folder.path)
        self._metrics: list[dict[str, float]] = []
        self._frames = self._episodes = self._seeds_used = 0
        self._checked = -1  # the frame count at the last validation
        self._seen = np.zeros(task.rule.layout.width, bool)
        self._seconds_before = 0.0
        self._began = time.perf_counter()
        self._saved_frames: int | None = None
        self._saved_best: Arrays | None = None
        self._warned = False

    def state(self) -> Arrays:
        own = {"metrics": json_array(self._metrics), "seen": self._seen}
        return super().state() | own | {"seconds": np.array(self._seconds())}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self._metrics, self._seen[:] = json.loads(state["metrics"].tobytes()), state["seen"]
        self._seconds_before, self._saved_frames = float(state["seconds"]), self._frames

    def resume(self) -> None:
        """Go back to the checkpoint. A run that was killed before its first starts again."""
        if (self._folder.path / CHECKPOINT).exists():
            with reading(self._folder.path / CHECKPOINT) as file:
                self.restore(load_arrays(file))
        elif self._folder.manifest.checkpointed:
            raise GndslError(
                f"{self._folder.path} no longer has its {CHECKPOINT}. To start a new run from "
                "its weights, use --from."
            )

    def with_networks(self, source: Source) -> "Training":
        """What follows a training that has outgrown its table. The budget spent stays spent."""
        folder, recipe = self._folder, self._folder.recipe().fallback
        assert recipe
        kept = folder.manifest.settings.model_dump(include=MAY_CHANGE)
        recipe = recipe._replace(settings=recipe.settings.model_copy(update=kept))
        task = Task(self._task.plan, recipe.as_played(self._task.interface))
        learner = Assembly(recipe, task, task.interface.lanes, folder.manifest.seed).learner()
        # In this order, a kill at any point leaves a run that resumes.
        folder.amend(checkpointed=False, started_from=None)
        with writing(folder.path / CHECKPOINT):
            (folder.path / CHECKPOINT).unlink(missing_ok=True)
        folder.amend(**recipe_fields(recipe), interface=task.interface)
        new = Training(folder, source, learner, task, self._report, self.signals)
        new._frames, new._seeds_used = self._frames, self._seeds_used
        new._seconds_before, new._seen = self._seconds(), self._seen
        new._validator.due += self._frames
        new._save_weights()
        return new

    @property
    def frames(self) -> int:
        return self._frames

    def run(self) -> Status:
        with closing(self._world), closing(self._spare_world):
            try:
                stop: Stop = "interrupt"
                with suppress(AbandonedError):
                    stop = self._train()
                unsettled = self._checked != self._frames or not self._validator.settled
                if unsettled and not self.signals.received:
                    self._check(closing=True)
                self._save_weights()
                self._save_checkpoint()
            except GndslError as error:
                if self._saved_frames is not None:
                    kept = f"The checkpoint at {self._saved_frames:,} frames is kept"
                    error.add_note(f"{kept}; --resume goes on from it.")
                raise
        self._warn()
        status = self._announce("interrupt" if self.signals.received else stop)
        with writing(self._folder.path):
            self._events.write()
        return status

    def _seconds(self) -> float:
        return self._seconds_before + time.perf_counter() - self._began

    def _seeds(self) -> Iterator[int]:
        for seed in islice(training_seeds(self._folder.manifest.seed), self._seeds_used, None):
            self._seeds_used += 1
            yield seed

    def _train(self) -> Stop:
        manifest, validator = self._folder.manifest, self._validator
        budgeted = manifest.frames is not None or manifest.seconds is not None
        most_frames = manifest.frames if budgeted else FRAME_CAP
        patience = PATIENCE * ("giving_up" in manifest.parts)
        if manifest.started_from and not manifest.checkpointed:
            self._save_checkpoint()  # from now on, the other run may change or go
        if self._task.interface.costs.slow:
            self._announce(None)  # the lanes may be long in starting
        runner = Episodes(
            self._world,
            self._task,
            self._learner,
            self._seeds(),
            patience,
            self._watch,
            spent_test(self._learner),
        )
        runner.frames, runner.seen = self._frames, self._seen
        self._began = time.perf_counter()
        interval = manifest.settings.checkpoint_seconds
        next_report, next_checkpoint = 0.0, self._seconds() + interval
        while not self.signals.received:
            left = None if most_frames is None else most_frames - self._frames
            if left is not None and left <= 0:
                return "frames" if budgeted else "cap"
            try:
                self._episodes += len(runner.step(left))
            finally:  # a request to stop may cut the step's resets short
                self._frames = runner.frames
            seconds = self._seconds()
            if seconds >= next_checkpoint:
                self._save_checkpoint()
                next_checkpoint = self._seconds() + interval
            # Leave time for the closing check, and start no other that would run over.
            spare = (manifest.seconds or math.inf) - seconds
            check_seconds = validator.seconds_to_check(self._frames)
            most = math.inf if validator.best else FIRST_CHECK_SHARE * (manifest.seconds or 0)
            if spare <= min(check_seconds, most):
                return "seconds"
            if validator.is_due(self._frames) and spare > 2 * check_seconds:
                self._check()
                self._save_weights()
                if not budgeted and validator.plateau(self._frames):
                    return "plateau"
                if self._frames >= UNSEEN_AFTER:
                    self._warn()
                self._announce(None)
            elif seconds >= next_report:
                next_report = seconds + REPORT_SECONDS
                self._announce(None)
        return "interrupt"

    def _check(self, closing: bool = False) -> None:
        result, left = None, (self._folder.manifest.seconds or math.inf) - self._seconds()
        with suppress(AbandonedError), self.signals.interruptible():
            result = self._validator.check(self._frames, self._learner, left, closing)
        if result is None:
            return
        if not self._folder.practises:  # whose validation has other goals
            self._watch.review(result, self._validator.best)
        self._seen |= np.array(result.seen, bool)
        if self._checked == self._frames:
            self._metrics.pop()
        self._checked, status = self._frames, self._status(None)
        self._metrics.append(
            {"frames": self._frames, "episodes": status.episodes, "seconds": status.seconds}
            | {f"validation_{name}": value for name, value in result.model_dump().items()}
            | {f"goal_{name}": rate for name, rate in status.goals.items()}
            | status.diagnosis.metrics()
        )
        with writing(self._folder.path):
            self._events.add(self._metrics[-1])

    def _save_weights(self) -> None:
        last = self._learner.weights()
        best = self._validator.best_weights or last
        if best is not self._saved_best:
            self._folder.save_weights("best", best)
            self._saved_best = best
        self._folder.save_weights("last", last)
        if self._metrics:
            self._folder.save_metrics(self._metrics)

    def _save_checkpoint(self) -> None:
        if not self._validator.best:
            self._save_weights()
        save_arrays(self._folder.path / CHECKPOINT, self.state(), durable=True)
        manifest = self._folder.manifest
        interface = manifest.interface
        if self._clock:
            interface = interface.model_copy(update=self._clock.verdict())
        if not manifest.checkpointed or interface != manifest.interface:
            self._folder.amend(checkpointed=True, interface=interface)
        self._saved_frames = self._frames

    def _status(self, stop: Stop | None) -> Status:
        best = self._validator.best
        return Status(
            self._frames,
            self._episodes,
            self._seconds(),
            self._learner.success_rates(),
            best,
            self._validator.best_frames,
            stop,
            self._watch.diagnose(best),
        )

    def _announce(self, stop: Stop | None) -> Status:
        status = self._status(stop)
        if self._report:
            self._report(status)
        return status

    def _warn(self) -> None:
        if self._warned or not self._frames:
            return
        self._warned = True
        diagnosis = self._status(None).diagnosis
        if diagnosis.stuck and (disagreement := diagnosis.disagreement()):
            log.warning(disagreement)
        for feature in self._task.plan.space:
            if not self._seen[self._task.rule.layout.columns[feature.name].start]:
                log.warning(
                    "Feature `%s` (%s) was never %s in %s frames.",
                    feature.name,
                    quoted(feature.fact),
                    "true" if feature.type == "bool" else "seen: it was absent",
                    f"{self._frames:,}",
                )
