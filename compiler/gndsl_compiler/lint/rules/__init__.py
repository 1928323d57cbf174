"""Every rule, by its code. A new rule is one file here, one line below and one page of docs."""

from gndsl_compiler.diagnostics import Problem
from gndsl_compiler.lint.rules import (
    already_true,
    dead_end,
    deadlock,
    early_failure,
    endless_loop,
    failing_scenario,
    farmed_step,
    impossible_predicate,
    not_proved,
    paying_failure,
    paying_loop,
    pre_empted,
    recounted_progress,
    self_closing,
    stranded_path,
    two_outcomes,
    two_paths,
    unreachable,
    unused,
)
from gndsl_compiler.lint.subject import Rule

# These need more than a net: the settings, or an environment.
BAD_SETTING = Rule("GN302", "bad-setting", "warning", "A setting of the linter cannot be used.")
TRUE_AT_RESET = Rule("GN401", "true-at-reset", "warning", "A goal holds before the agent acts.")
NEVER_SEEN = Rule("GN402", "never-seen", "note", "Random play never made a goal true.")

RULES: dict[str, Rule] = {
    rule.code: rule
    for rule in (
        *(Rule(problem.code, problem.label, "error", problem.summary) for problem in Problem),
        failing_scenario.RULE,
        unreachable.RULE,
        dead_end.RULE,
        deadlock.RULE,
        two_paths.RULE,
        stranded_path.RULE,
        two_outcomes.RULE,
        impossible_predicate.RULE,
        self_closing.RULE,
        endless_loop.RULE,
        pre_empted.RULE,
        already_true.RULE,
        paying_loop.RULE,
        paying_failure.RULE,
        unused.RULE,
        farmed_step.RULE,
        early_failure.RULE,
        recounted_progress.RULE,
        not_proved.RULE,
        BAD_SETTING,
        TRUE_AT_RESET,
        NEVER_SEEN,
    )
}
