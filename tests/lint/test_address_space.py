"""The tools that use decision diagrams work under `ulimit -v`, as on a shared cluster."""

import subprocess
import sys

import pytest

from tests.support.specs import spec_text

LIMITED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (1_000_000 << 10,) * 2)
runpy.run_module("gndsl", run_name="__main__")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("compile 0.gnet --target qrm", 0, '"states"'),
        ("diff 0.gnet 1.gnet", 1, "different"),
        ("lint .", 1, "60 errors"),
    ],
)
def test_a_gigabyte_is_enough(tmp_path, command, status, said):
    for index in range(60):
        goals = (
            f"goal A when n > {index}",
            "goal B when a avoid steps > 1",
            "start -> A -> B -> end",
        )
        (tmp_path / f"{index}.gnet").write_text(spec_text(*goals), "utf-8")
    arguments = [sys.executable, "-c", LIMITED, *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stderr
