import random
import re
from pathlib import Path

from gndsl_compiler.lint import RULES, lint_text
from tests.support.random_nets import random_spec, to_text

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.gnet"))
EXTRAS = ["1e300", "0", "-1", "steps", "prev(steps)", "null", "end", "start", "false", "% 2", "\n"]


def damaged(seed):
    rng = random.Random(seed)
    text = to_text(random_spec(seed, arithmetic=True, after=seed % 2, amounts=seed % 3 == 0))
    words = re.findall(r"\w+|->|\s+|.", rng.choice([text, rng.choice(EXAMPLES).read_text("utf-8")]))
    for _ in range(rng.randint(1, 2)):
        words[rng.randrange(len(words))] = rng.choice(["", rng.choice(words), rng.choice(EXTRAS)])
    return "".join(words)


def test_damaged_specs_give_only_diagnostics():
    codes = {one.code for seed in range(150) for one in lint_text(damaged(seed))}
    assert {"GN001", "GN002", "GN101"} <= codes <= RULES.keys()
