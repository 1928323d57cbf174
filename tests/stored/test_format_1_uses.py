"""Every stored run still makes a report, and starts another run."""

import pytest

import gndsl
from tests.stored.test_format_1 import ENVS, RUNS, STORED

FLAT = "machine", "qrm"


def start_from(name, folder):
    old = gndsl.Run(STORED / name)
    manifest = old.folder.manifest
    settings = manifest.settings.model_dump(include={"table", "aids", "hidden", "view"})
    return gndsl.train(
        old.folder.spec,
        ENVS.get(name),
        obs=manifest.obs,
        agent=manifest.agent,
        settings=settings | {"replay_megabytes": 4},
        frames=16,
        start_from=old,
        out=folder,
    )


def test_no_stored_run_is_left_out():
    assert {file.parent.name for file in STORED.glob("*/run.json")} == set(RUNS)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_reports(name):
    plan, page = gndsl.Run(STORED / name).folder.plan, gndsl.report(STORED / name)
    assert all(text in page for text in (plan.name, "<svg", f"{RUNS[name][0]:,}"))


@pytest.mark.parametrize("name", [name for name in RUNS if name not in FLAT])
def test_a_new_run_succeeds_at_once_from_it(name, tmp_path):
    assert start_from(name, tmp_path).evaluate(episodes=20).success == 1


@pytest.mark.parametrize("name", FLAT)
def test_a_flat_agent_has_no_low_level_to_start_from(name, tmp_path):
    with pytest.raises(gndsl.GndslError, match="no low-level policy"):
        start_from(name, tmp_path)
