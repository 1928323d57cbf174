"""How far a plan on the counted model is believed over validation."""

import numpy as np
import pytest

from gndsl.agents.base import Trust
from gndsl.agents.maximisers.model import CountedModel
from gndsl.agents.maximisers.planning import LOSS, SUCCESS
from tests.support.toys import THERE_AND_BACK, corridor, make_task


@pytest.mark.parametrize(("losses", "trust"), [(2, Trust.WARY), (98, Trust.EXACT)])
def test_only_a_loss_that_validation_may_miss_calls_for_wariness(losses, trust):
    model = CountedModel(make_task(THERE_AND_BACK, corridor)[0])
    model.load_weights(
        {
            "keys": np.zeros((1, 8), np.uint8),
            "allowed": np.ones((1, 2), bool),
            "arcs": np.array([[0, 0, SUCCESS], [0, 1, SUCCESS], [0, 1, LOSS]]),
            "sums": np.array([[100, 100], [100 - losses, 100 - losses], [losses, 0]], float),
        }
    )
    assert model.trust() == trust
