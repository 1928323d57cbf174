import pytest
from click.testing import CliRunner

from gndsl.cli import main

NEVER = """
net Never
env "letters" (max_steps = 5)
space { a, b: bool }
goal Both when a and b
start -> Both -> end
"""


@pytest.mark.parametrize("memory", [False, True])
def test_a_stuck_training_suggests_memory_unless_it_has_it(memory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "never.gnet").write_text(NEVER)
    (tmp_path / "settings.toml").write_text(f"lanes = 4\nmemory = {str(memory).lower()}")
    arguments = ["train", "never.gnet", "--frames", "100", "--config", "settings.toml"]
    summary = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
    assert "stuck on Both" in summary
    assert ("try the setting `memory = true`" in summary) != memory
