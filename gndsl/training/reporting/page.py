"""One HTML page that needs no other file, no script and no network."""

import math
import os
from collections import Counter
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from gndsl.files import is_marked, path_text, replace_file
from gndsl.runs.folder import RunFolder
from gndsl.runs.storage import writing
from gndsl.training.comparing.failure import Failure
from gndsl.training.comparing.store import given_to
from gndsl.training.confidence import Estimate, headline_measures
from gndsl.training.diagnosis import ENDINGS
from gndsl.training.reporting.curves import Curve, chart, pen
from gndsl.training.reporting.privacy import Privacy
from gndsl.training.reporting.records import (
    AXES,
    Record,
    Series,
    by_task,
    find_failures,
    find_runs,
    read_record,
)
from gndsl_compiler.diagnostics import SpecError
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.diagrams import draw_net
from gndsl_compiler.model import load_net
from gndsl_compiler.plan import show

MOST_GOAL_CHARTS = 12
SIGNATURE = '<meta name="generator" content="gndsl">'


def report(
    *runs: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    show_args: Collection[str] = (),
) -> str:
    """The page for some runs and comparisons. With `out`, it is also written to that file.

    Any argument of the environment that might be a secret is hidden, unless `show_args` names it.
    """
    paths, failures = find_runs(runs), find_failures(runs)
    if not (paths or failures):
        raise GndslError("There are no finished runs to report on.")
    if out is not None and Path(out).exists() and Path(out).suffix.lower() not in (".html", ".htm"):
        raise GndslError(f"{out} already exists and is not a web page. Choose another name.")
    records = list(map(read_record, paths))
    privacy = _privacy(records, failures, [show_args] if isinstance(show_args, str) else show_args)
    engine = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("gndsl.training.reporting").joinpath("page.html").read_text(encoding="utf-8")
    sections = [
        _section(series, number, failures, privacy)
        for number, series in enumerate(by_task(records))
    ]
    placed = _failures_beside(records, failures)
    alone = _failures([one for one in failures if one not in placed], privacy)
    page = engine.from_string(template).render(
        sections=sections, failures=alone, endings=ENDINGS, mark=SIGNATURE
    )
    if out is not None:
        with writing(Path(out)):
            replace_file(Path(out).resolve(), page.encode(errors="replace"))
    return page


def is_report(file: Path) -> bool:
    return is_marked(file, SIGNATURE)


def _privacy(records: list[Record], failures: list[Failure], shown: Collection[str]) -> Privacy:
    features = [feature for record in records for feature in record.folder.plan.space]
    privacy = Privacy(shown, {word for one in features for word in (one.name, one.fact)})
    given = [(failure.env, failure.env_args) for failure in failures]
    for folder, _, _, result in records:
        privacy.learn(folder.manifest.env_args)
        if result and folder.manifest.env is None:  # the run could not store what it was given
            given.append(given_to(folder.path))
    for env, arguments in given:
        privacy.learn(arguments)
        if not isinstance(env, str) or " " in env:
            privacy.learn({"the function that makes it": [env]})  # it may carry arguments too
    return privacy


def _failures(failures: list[Failure], privacy: Privacy) -> list[dict[str, Any]]:
    """Each cause, with the seeds that it ended."""
    seeds: dict[tuple[str, str, str], list[int]] = {}
    for one in failures:
        cause = one.error
        if cause.startswith("Traceback"):  # its lines of code say nothing to a reader
            cause = "\n".join(line for line in cause.splitlines()[1:] if not line.startswith(" "))
        seeds.setdefault((one.net, one.agent, privacy.message(cause)), []).append(one.seed)
    return [
        {"net": net, "agent": agent, "cause": cause, "seeds": numbers}
        for (net, agent, cause), numbers in seeds.items()
    ]


def _failures_beside(records: list[Record], failures: list[Failure]) -> list[Failure]:
    setups = {record.result.setup for record in records if record.result}
    return [failure for failure in failures if failure.setup in setups]


def _section(
    series: list[Series], number: int, failures: list[Failure], privacy: Privacy
) -> dict[str, Any]:
    records = [record for one in series for record in one.records]
    failures = _failures_beside(records, failures)
    folder = records[0].folder
    plan, manifest = folder.trained_plan, folder.manifest
    finishers = {record.folder.manifest.agent for record in records}
    measures = headline_measures(plan.continuing and not folder.practises)
    unseen = all(record.result for record in records)

    def draw(axis: str, column: str, measure: str) -> str:
        curves = [
            Curve.over([(record.column(axis), record.column(column)) for record in one.records])
            for one in series
        ]
        zoom = not column.startswith("goal_")  # goals are read side by side, on one scale
        return _inline(chart(curves, axis, measure, zoom, salt=f"{number} {axis} {column}"))

    def scores(group: list[Record]) -> list[str]:
        figures = [_figures(record, unseen) for record in group]
        return [
            f"{Estimate.of(f[name] for f in figures):{form}}" for name, form in measures.items()
        ]

    plotted = [name for name in measures if name != "steps"]
    if all(r.column("validation_return") == r.column("validation_success") for r in records):
        plotted = [name for name in plotted if name != "return"] or plotted
    goals = [
        {
            "name": goal.name,
            "when": show(plan.predicates[goal.when]),
            "ever_true": any(record.diagnosis.ever_true[goal.name] for record in records),
            "rates": [
                Estimate.of(record.column(f"goal_{goal.name}")[-1] for record in one.records)
                for one in series
            ],
        }
        for goal in plan.goals
        if not goal.event
    ]
    return {
        "name": plan.name,
        "env": manifest.env,
        "env_args": privacy.arguments(manifest.env_args),
        "failures": _failures(failures, privacy),
        "only_failed": Counter(one.agent for one in failures if one.agent not in finishers),
        "unseen": unseen,
        "measures": list(measures),
        "series": [
            {
                "label": one.label,
                "pen": pen(index),
                "failed": sum(
                    failure.agent == one.records[0].folder.manifest.agent
                    for failure in _failures_beside(one.records, failures)
                ),
                "scores": scores(one.records),
                "endings": {
                    ending: sum(record.diagnosis.endings[ending] for record in one.records)
                    for ending in ENDINGS
                },
                "problems": _problems(one.records, privacy),
                "runs": [
                    {
                        "path": privacy.path(path_text(record.folder.path)),
                        "seed": record.folder.manifest.seed,
                        "last": record.rows[-1],
                        "scores": scores([record]),
                    }
                    for record in one.records
                ],
            }
            for index, one in enumerate(series)
        ],
        "curves": {
            f"{measure.capitalize()} against {axis}": draw(axis, f"validation_{measure}", measure)
            for measure in plotted
            for axis in AXES
        },
        "goals": goals,
        "goal_charts": {
            name: draw("frames", f"goal_{name}", "success") for name in _weakest(goals)
        },
        **_net(folder),
    }


def _figures(record: Record, unseen: bool) -> dict[str, float]:
    if unseen and record.result:
        return record.result.evaluation.model_dump()
    return {name.removeprefix("validation_"): value for name, value in record.rows[-1].items()}


def _problems(records: list[Record], privacy: Privacy) -> dict[str, list[int]]:
    """Each problem, with the seeds that had it."""
    seeds: dict[str, list[int]] = {}
    for folder, _, diagnosis, result in records:
        own = diagnosis.problems(folder.trained_plan)
        # The rest are warnings, which may quote the environment.
        warned = [text for text in result.problems if text not in own] if result else []
        for problem in dict.fromkeys([*own, *map(privacy.message, warned)]):
            seeds.setdefault(problem, []).append(folder.manifest.seed)
    return seeds


def _weakest(goals: list[dict[str, Any]]) -> list[str]:
    """In the spec's order. Of too many to draw, those that fail most."""
    failure = {}
    for goal in goals:
        if known := [rate.mean for rate in goal["rates"] if not math.isnan(rate.mean)]:
            failure[goal["name"]] = 1 - min(known)
    shown = sorted(failure, key=failure.__getitem__, reverse=True)[:MOST_GOAL_CHARTS]
    return [name for name in failure if name in shown]


def _net(folder: RunFolder) -> dict[str, str]:
    try:
        net = load_net(folder.spec)
        return {"net": _inline(draw_net(net).decode()), "no_net": ""}
    except SpecError:  # its text quotes lines, and an import may name any file on this machine
        return {
            "net": "",
            "no_net": f"`gndsl lint` tells why {folder.manifest.spec} does not load.",
        }
    except GndslError as error:
        return {"net": "", "no_net": str(error)}


def _inline(svg: str) -> str:
    """Without the prologue that only a file of its own may have."""
    return svg[svg.index("<svg") :]
