import math
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import gndsl
from gndsl.cli import main
from gndsl.training.reporting.curves import Curve
from gndsl.training.reporting.records import by_task, read_record
from tests.support.toys import corridor

MARKUP = "<b onclick=x>&amp;$"
SPEC = f"""net 廊下
space {{ cell: int from "obs" }}
# </svg>{MARKUP}
goal 右 when cell > 3
goal Beyond when cell<0
start -> 右 -> Beyond -> end
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.attributes, self.tags, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += f"{data} "


def cli(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, net = tmp_path_factory.mktemp("runs"), gndsl.loads(SPEC)
    return [
        gndsl.train(
            net,
            corridor,
            seed=seed,
            frames=3200,
            settings={"hidden": hidden, "frames_per_update": 1e5},
            out=folder / name,
        ).path
        for name, seed, hidden in [("a&amp;", 0, 8), ("b", 1, 8), ("c", 0, 4)]
    ]


@pytest.fixture(scope="module")
def page(runs):
    file = runs[0].parent / "page.html"
    assert cli(*runs, runs[0], "-o", file).exit_code == 0
    return Page(file.read_text(encoding="utf-8"))


def test_the_page_has_the_curves_the_goals_the_net_and_the_problem(page):
    charts = {value for name, value in page.attributes if name == "aria-label"}
    assert {f"Score against {axis}" for axis in ("frames", "episodes", "seconds")} <= charts
    assert page.tags.count("svg") == len(charts) + 2 + 1
    assert "stuck on Beyond" in page.text
    assert re.search(r"gnet \(hidden = 8\)\s+2\s+0\.0% ± 0\.0%", page.text)
    assert re.search(r"gnet \(hidden = 4\)\s+1\s+0\.0%\s+0", page.text)


def test_the_page_needs_nothing_else_and_users_text_stays_text(page):
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert all(value[0] == "#" for name, value in page.attributes if name.endswith(("href", "src")))
    assert "onclick" not in dict(page.attributes)
    assert all(words in page.text for words in ("廊下", "右", "cell < 0", "a&amp;"))


def test_a_seed_that_comes_twice_is_not_counted_as_two(runs):
    (series,) = by_task(map(read_record, [runs[0], runs[1], runs[0]]))
    assert [(one.label, len(one.records)) for one in series] == [
        ("gnet", 2),
        ("gnet (repeat 2)", 1),
    ]


def test_seeds_that_were_checked_at_different_times_share_a_curve():
    curve = Curve.over([([1, 3], [0, 1]), ([2, 5], [0.5, 0.8])])
    assert curve.x.tolist() == [2, 3, 5]
    assert curve.mean.tolist() == pytest.approx([0.5, 0.8, 0.9])
    assert curve.margin[-1] == pytest.approx(12.706 * 0.1, abs=1e-3)
    assert math.isnan(Curve.over([([1], [1])]).margin[0])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "has no rows"),
        (lambda text: text.replace("\n3200,", "\nnan,"), "is damaged"),
        (lambda text: text[:-20], "is damaged"),
        (lambda text: text.replace("seconds", "time"), "has no column 'seconds'"),
    ],
)
def test_bad_metrics_get_a_message(runs, tmp_path, damage, cause):
    metrics = shutil.copytree(runs[0], tmp_path / "run") / "metrics.csv"
    metrics.write_text(damage(metrics.read_text(encoding="utf-8")), encoding="utf-8")
    result = cli(metrics.parent, "-o", tmp_path / "page.html")
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_with_no_output_named_only_an_earlier_report_is_replaced(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [cli(runs[0]).exit_code, cli(runs[1]).exit_code] == [0, 0]
    (tmp_path / "report.html").write_text("<p>My thesis")
    assert "Name a file with -o" in cli(runs[0]).stderr
    assert (tmp_path / "report.html").read_text() == "<p>My thesis"


def test_runs_with_other_candidates_are_not_taken_for_more_seeds(tmp_path):
    nets = [gndsl.loads(f"{SPEC}candidate C when cell == {cell}") for cell in (1, 2, 1)]
    runs = [
        gndsl.train(net, corridor, agent="hdqn", seed=seed, frames=16, out=tmp_path / str(seed))
        for seed, net in enumerate(nets)
    ]
    (series,) = by_task(read_record(run.path) for run in runs)
    assert [len(one.records) for one in series] == [2, 1]


def test_it_needs_no_torch(runs):
    check = "import gndsl, sys; gndsl.report(sys.argv[1]); gndsl.refine; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", check, runs[0]], text=True).split()
    assert ("matplotlib" in modules, "torch" in modules) == (True, False)


def test_an_input_is_never_overwritten(runs, tmp_path):
    before = (runs[0] / "metrics.csv").read_bytes()
    assert cli(runs[0], "-o", runs[0] / "metrics.csv").exit_code == 1
    assert (runs[0] / "metrics.csv").read_bytes() == before
    assert "not a run folder" in cli(tmp_path).stderr
