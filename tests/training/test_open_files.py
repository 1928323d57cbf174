"""What Windows does to files, as far as it can be acted out elsewhere."""

import os
from pathlib import Path

import pytest

import gndsl
from gndsl.files import scratch_in
from tests.support.toys import THERE_AND_BACK, corridor


def test_an_open_spreadsheet_costs_neither_the_training_nor_a_row(tmp_path, monkeypatch, caplog):
    def frames(budget):
        net = gndsl.loads(THERE_AND_BACK)
        run = gndsl.train(net, corridor, frames=budget, out=tmp_path, resume=True)
        with run.folder.metrics() as rows:
            return [row["frames"] for row in rows]

    def replace(path, target):
        if target.name == "metrics.csv":
            raise PermissionError(13, "Access is denied")
        os.replace(path, target)  # noqa: PTH105

    assert frames(10) == [10]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        assert (frames(20), frames(30)) == ([10, 20], [10, 20, 30])
    assert caplog.text.count("metrics.csv is in use") == 1
    assert frames(40) == [10, 20, 30, 40]
    assert [file.name for file in tmp_path.glob("*.csv")] == ["metrics.csv"]


@pytest.mark.skipif(
    os.name == "nt", reason="it reads the mode, from which Windows makes its rights"
)
def test_a_scratch_folder_has_the_rights_of_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with scratch_in(tmp_path) as scratch:
        assert scratch.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert not scratch.exists()
