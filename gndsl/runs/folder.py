"""A run folder: all that is needed to use an agent again, as data that runs nothing."""

import csv
import io
import itertools
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self, cast, get_args

from filelock import FileLock, Timeout

from gndsl.agents.base import Policy
from gndsl.agents.kinds import AGENTS
from gndsl.agents.recipes import Recipe
from gndsl.checkpointable import Arrays
from gndsl.files import replace_file, sweep
from gndsl.mdp.task import Task
from gndsl.runs import migrations
from gndsl.runs.manifest import FORMAT, Manifest
from gndsl.runs.storage import (
    load_arrays,
    newest,
    reading,
    save_arrays,
    save_text,
    save_text_or_beside,
    writing,
)
from gndsl_compiler.errors import GndslError
from gndsl_compiler.targets import TARGETS, model_class
from gndsl_compiler.targets.automaton import Automaton
from gndsl_compiler.targets.gnet import GNetPlan
from gndsl_compiler.targets.haigo import CandidateSpace

MANIFEST, PLAN, METRICS = "run.json", "plan.json", "metrics.csv"
CHECKPOINT, SKILLS = "checkpoint.safetensors", "skills.json"

Weights = Literal["best", "last"]
AgentPlan = GNetPlan | CandidateSpace | Automaton
"""A compiled spec, in whichever target an agent learns from."""

log = logging.getLogger("gndsl")


def is_run(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def check_free(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise GndslError(_taken(path))


def _taken(path: Path | None) -> str:
    hint = " To go on with that run, add --resume." if path and is_run(path) else ""
    return f"{path} already exists. A run needs a new or empty folder.{hint}"


def _not_a_run(path: Path) -> str:
    if not path.exists():
        return f"There is no run folder {path}."
    if not path.is_dir():
        return f"{path} is not a run folder, but a file. `gndsl train` makes one from a spec."
    inside = sorted(path.glob(f"*/{MANIFEST}")) or sorted(path.glob(f"*/seed-*/{MANIFEST}"))
    hint = f" It holds runs, such as {inside[0].parent}." if inside else ""
    return f"{path} is not a run folder: it has no {MANIFEST}.{hint}"


class RunFolder:
    def __init__(
        self, path: Path, manifest: Manifest, plan: AgentPlan, skills: GNetPlan | None = None
    ) -> None:
        self.path, self.manifest, self.plan = path, manifest, plan
        self.skills = skills
        """For an agent that plans, the net in which its skills were learned."""

    @classmethod
    def create(
        cls,
        path: Path | None,
        manifest: Manifest,
        plan: AgentPlan,
        copies: Mapping[Path, bytes],
        skills: GNetPlan | None = None,
    ) -> Self:
        """With no path, takes the first free `runs/NAME-N`."""
        files = {**copies, Path(PLAN): plan.to_json().encode()}
        files |= {Path(SKILLS): skills.to_json().encode()} if skills else {}
        folder = cls(_claim(path, plan.name), manifest, plan, skills)
        for name, data in files.items():
            with writing(file := folder.path / name):
                file.parent.mkdir(parents=True, exist_ok=True)
                replace_file(file, data)
        folder.amend()
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        if not is_run(path):
            raise GndslError(_not_a_run(path))
        with reading(path / MANIFEST) as file:
            fields = json.loads(file.read_bytes())
            if fields["format"] > FORMAT:
                raise GndslError(
                    f"{path} has format {fields['format']}, and this gndsl reads up to "
                    f"{FORMAT}. Upgrade gndsl."
                )
            manifest = Manifest.model_validate(migrations.manifest(fields))
        with reading(path / PLAN) as file:
            text = file.read_text("utf-8-sig")
            if (target := json.loads(text)["target"]) not in TARGETS:
                raise ValueError(f"there is no target {target!r}")
            plan = model_class(target).model_validate_json(text)
        skills = None
        if manifest.agent in AGENTS and AGENTS[manifest.agent].plans:
            with reading(path / SKILLS) as file:
                skills = GNetPlan.model_validate_json(file.read_text("utf-8-sig"))
        return cls(path, manifest, cast(AgentPlan, plan), skills)

    @property
    def home_plan(self) -> AgentPlan:
        """The one whose rows the agent reads."""
        return self.skills or self.plan

    @property
    def practises(self) -> bool:
        """Whether training learns skills, and pursues no net."""
        return self.skills is not None and self.manifest.started_from is None

    @property
    def trained_plan(self) -> AgentPlan:
        """The one whose goals training pursued, and reports on."""
        return self.home_plan if self.practises else self.plan

    @property
    def spec(self) -> Path:
        return self.path / self.manifest.spec

    def own_files(self) -> list[Path]:
        """Those that using the run reads."""
        patterns = (MANIFEST, PLAN, SKILLS, METRICS, "*.safetensors", "spec/**/*", "data/*")
        return [file for one in patterns for file in self.path.glob(one) if file.is_file()]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held while training. The system frees it if the process is killed."""
        lock = FileLock(self.path / ".lock", blocking=False)
        with writing(self.path / ".lock"):
            try:
                lock.acquire()
            except Timeout:
                raise GndslError(f"Another training is using {self.path}.") from None
        try:
            sweep(self.path)
            yield
        finally:
            lock.release()

    def amend(self, **fields: Any) -> None:
        self.manifest = self.manifest.model_copy(update=fields)
        save_text(self.path / MANIFEST, f"{self.manifest.model_dump_json(indent=2)}\n")

    def recipe(self, device: str | None = None) -> Recipe:
        recipe = self.manifest.recipe()
        if recipe.kind.target != self.plan.target:
            raise GndslError(f"{self.path / PLAN} is not a plan for `{self.manifest.agent}`.")
        settings = recipe.settings.model_copy(update={"device": device or recipe.settings.device})
        return recipe._replace(settings=settings)

    def save_weights(self, which: Weights, weights: Arrays) -> None:
        save_arrays(self._weights_file(which), weights)

    @contextmanager
    def weights(self, which: Weights) -> Iterator[Arrays]:
        """Use them inside this: an array that is missing or does not fit is the file's fault."""
        with reading(self._weights_file(which)) as file:
            yield load_arrays(file)

    def _weights_file(self, which: Weights) -> Path:
        if which not in get_args(Weights):
            raise GndslError(f'`weights` must be "best" or "last", not {which!r}.')
        return self.path / f"{which}.safetensors"

    def load_policy(self, task: Task, lanes: int, which: Weights, greedy: bool = False) -> Policy:
        # Agents need torch, which takes longer to import than a report takes to write.
        from gndsl.agents.builders import builder, doubts

        # The machine that trained it may have had a GPU that this one lacks.
        policy = builder(self.recipe("cpu"), task, lanes).actor(greedy)
        with self.weights(which) as weights:
            policy.load_weights(weights)
        for doubt in doubts(policy):
            log.warning("%s", doubt)
        return policy

    def save_metrics(self, rows: Sequence[Mapping[str, float]]) -> None:
        text = io.StringIO()
        writer = csv.writer(text)
        # A run that an earlier release began lacks some columns in its first rows.
        writer.writerow(names := list(dict.fromkeys(itertools.chain(*reversed(rows)))))
        writer.writerows([round(row.get(name, float("nan")), 6) for name in names] for row in rows)
        save_text_or_beside(self.path / METRICS, text.getvalue())

    @contextmanager
    def metrics(self) -> Iterator[list[dict[str, float]]]:
        """At least one row. Use them inside this: a missing column is the file's fault."""
        file = newest(self.path / METRICS)
        if not file.is_file():
            raise GndslError(
                f"{self.path} has no {METRICS}: its training has not reached a first validation."
            )
        try:
            with file.open(encoding="utf-8-sig", newline="") as lines:
                rows = [{k: float(v) for k, v in row.items()} for row in csv.DictReader(lines)]
            if not rows:
                raise GndslError(f"{file} has no rows.")
            yield rows
        except KeyError as error:
            raise GndslError(f"{file} has no column {error}.") from error
        except (ValueError, TypeError, OverflowError, csv.Error) as error:
            raise GndslError(f"{file} is damaged: each cell must hold a number.") from error


def _claim(path: Path | None, name: str) -> Path:
    """Only one process can make a folder's `spec`, so two trainings never share one."""
    numbered = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    for candidate in [path] if path else numbered:
        with writing(candidate):
            candidate.parent.mkdir(parents=True, exist_ok=True)
            with suppress(GndslError, FileExistsError):
                check_free(candidate)
                (candidate / "spec").mkdir(parents=True)
                return candidate
    raise GndslError(_taken(path))
