"""Reads runs, and gathers those that differ only in their seed."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gndsl.runs.fingerprints import digest
from gndsl.runs.folder import RunFolder
from gndsl.training.comparing.failure import Failure
from gndsl.training.comparing.result import Result, read_result
from gndsl.training.comparing.store import failures_in, is_comparison, runs_in
from gndsl.training.diagnosis import Diagnosis
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import load_net
from gndsl_compiler.targets import gnet
from gndsl_compiler.targets.haigo import CandidateSpace

AXES = ("frames", "episodes", "seconds")
VALIDATED = ("success", "score", "return", "steps")


class Record(NamedTuple):
    folder: RunFolder
    rows: list[dict[str, float]]
    """The metrics, a row for each check."""
    diagnosis: Diagnosis
    result: Result | None
    """Only a comparison's runs have one."""

    def column(self, name: str) -> list[float]:
        return [row.get(name, float("nan")) for row in self.rows]


class Series(NamedTuple):
    """One agent with one set of options, on one task."""

    label: str
    records: list[Record]


def read_record(path: Path) -> Record:
    folder = RunFolder.open(path)
    needed = [*AXES, *(f"validation_{name}" for name in VALIDATED)]
    with folder.metrics() as rows:
        if not all(math.isfinite(row[name]) for row in rows for name in needed):
            raise ValueError
        diagnosis = Diagnosis.from_metrics(rows[-1], folder.trained_plan)
    return Record(folder, rows, diagnosis, read_result(path))


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each run, and each run of each comparison, once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        for run in runs_in(path) if is_comparison(path) else [path]:
            found.setdefault(run.resolve(), run)
    return list(found.values())


def find_failures(paths: Iterable[str | os.PathLike[str]]) -> list[Failure]:
    folders = dict.fromkeys(Path(path).resolve() for path in paths)
    return [failure for folder in folders for failure in failures_in(folder)]


def by_task(records: Iterable[Record]) -> list[list[Series]]:
    """Scores can be compared only for one net in one environment."""
    tasks: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        manifest = record.folder.manifest
        # A file is known by what it holds, whatever its name.
        arguments = sorted((manifest.env_args | manifest.env_files).items())
        goals = [goal.name for goal in record.folder.trained_plan.goals]
        place = manifest.env, arguments, manifest.labeller
        tasks[repr((_meaning(record.folder), goals, place))].append(record)
    return [_split(alike) for alike in tasks.values()]


def _meaning(folder: RunFolder) -> str:
    """From the spec, since each kind of agent keeps the order of the goals in its own form."""
    try:
        return gnet.build(load_net(folder.spec)).to_json()
    except GndslError:
        return folder.plan.to_json()


def _options(record: Record) -> dict[str, Any]:
    manifest = record.folder.manifest
    budget = manifest.model_dump(include={"obs", "frames", "seconds"})
    budget["from another run"] = manifest.started_from is not None
    if isinstance(plan := record.folder.plan, CandidateSpace):
        guesses = [one for one in plan.candidates if one.goal is None]
        budget["candidates"] = f"{len(guesses)} [{digest(repr(guesses))[:6]}]"
    return budget | manifest.settings.model_dump(exclude={"checkpoint_seconds"})


def _split(records: list[Record]) -> list[Series]:
    # A seed that comes twice is no second sample, so it starts another series.
    groups: dict[tuple[str, str, int], dict[int, Record]] = defaultdict(dict)
    for record in records:
        manifest, options, copy = record.folder.manifest, json.dumps(_options(record)), 1
        while manifest.seed in groups[manifest.agent, options, copy]:
            copy += 1
        groups[manifest.agent, options, copy][manifest.seed] = record
    series = []
    for (agent, options, copy), group in groups.items():
        others = [json.loads(text) for name, text, _ in groups if name == agent]
        marks = [
            f"{name} = {value}"
            for name, value in json.loads(options).items()
            if any(other.get(name) != value for other in others)
        ] + [f"repeat {copy}"] * (copy > 1)
        label = f"{agent} ({', '.join(marks)})" if marks else agent
        series.append(Series(label, list(group.values())))
    return series
