from tests.lint.campaign import FAULTS, campaign


def test_the_linter_flags_the_broken_mutants_and_no_others():
    counts, wrong = campaign(range(1, 25))
    assert wrong == []
    assert min(counts["broken mutants"], counts["sound mutants"]) >= 20
    assert sum(bool(counts[fault]) for fault in FAULTS.values()) >= 4
    assert all(counts[warning] for warning in ("pre-empted", "paying loop", "paying failure"))
    assert all(counts[f"with {what}"] for what in ("after", "amounts", "coins"))
