"""Models from a grammar score a saved table as they scored the one that they were fitted on."""

import pytest

from support.grammar import outcome


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(20, 120))]
)
def test_the_score_is_the_models_own_or_we_say_why_not(seed):
    kind, about = outcome(seed)
    assert kind != "wrong", about
