"""One HTML page that needs no other file, no script and no network."""

import math
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from gndsl.files import is_marked, path_text, replace_file
from gndsl.runs.folder import RunFolder
from gndsl.runs.storage import writing
from gndsl.training.confidence import Estimate, headline_measures
from gndsl.training.diagnosis import ENDINGS
from gndsl.training.reporting.curves import Curve, chart, pen
from gndsl.training.reporting.records import AXES, Record, Series, by_task, find_runs, read_record
from gndsl_compiler.diagnostics import SpecError
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.diagrams import draw_net
from gndsl_compiler.model import load_net
from gndsl_compiler.plan import show

MOST_GOAL_CHARTS = 12
SIGNATURE = '<meta name="generator" content="gndsl">'


def report(*runs: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> str:
    """The page for some runs and comparisons. With `out`, it is also written to that file."""
    paths = find_runs(runs)
    if out is not None and Path(out).exists() and Path(out).suffix.lower() not in (".html", ".htm"):
        raise GndslError(f"{out} already exists and is not a web page. Choose another name.")
    tasks = by_task(map(read_record, paths))
    engine = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("gndsl.training.reporting").joinpath("page.html").read_text(encoding="utf-8")
    sections = [_section(series, number) for number, series in enumerate(tasks)]
    page = engine.from_string(template).render(sections=sections, endings=ENDINGS, mark=SIGNATURE)
    if out is not None:
        with writing(Path(out)):
            replace_file(Path(out).resolve(), page.encode())
    return page


def is_report(file: Path) -> bool:
    return is_marked(file, SIGNATURE)


def _section(series: list[Series], number: int) -> dict[str, Any]:
    records = [record for one in series for record in one.records]
    folder = records[0].folder
    plan, manifest = folder.plan, folder.manifest
    measures = headline_measures(plan.continuing)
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
        "env_args": manifest.env_args,
        "unseen": unseen,
        "measures": list(measures),
        "series": [
            {
                "label": one.label,
                "pen": pen(index),
                "scores": scores(one.records),
                "endings": {
                    ending: sum(record.diagnosis.endings[ending] for record in one.records)
                    for ending in ENDINGS
                },
                "problems": _problems(one.records),
                "runs": [
                    {
                        "path": path_text(record.folder.path),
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


def _problems(records: list[Record]) -> dict[str, list[int]]:
    """Each problem, with the seeds that had it."""
    seeds: dict[str, list[int]] = {}
    for folder, _, diagnosis, result in records:
        for problem in result.problems if result else diagnosis.problems(folder.plan):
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
