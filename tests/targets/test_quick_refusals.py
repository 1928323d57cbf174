"""Inputs whose limit must be noticed before the work that it guards."""

import pytest

from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.importing import import_text
from gndsl_compiler.model import parse_net
from gndsl_compiler.semantics.symbolic import Explorer, Limits
from tests.support.specs import flag_goals


def test_wide_cases_count_for_more():
    explorer = Explorer(parse_net(flag_goals(200, "&")), limits=Limits(paths=2_000))
    with pytest.raises(GndslError, match="limit of 2,000 paths"):
        explorer.explore()


def test_a_machine_with_too_many_goals_is_refused_before_it_is_written(monkeypatch):
    monkeypatch.setattr("gndsl_compiler.formats.machine_spec.GOALS", 2)
    steps = "".join(f"({i},{i + 1},'a',ConstantRewardFunction(0))\n" for i in range(3))
    with pytest.raises(GndslError, match="transitions need more than the limit of 2 goals"):
        import_text(f"0\n[3]\n{steps}", unmatched="fail")
