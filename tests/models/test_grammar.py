"""Models from a grammar score a saved table as they scored the one that they were fitted on."""

import pytest

from support.grammar import outcome

# Their hidden encoders score None, or blank text, as they score an unknown word.
ONCE_WRONG = [1086, 1437, 1659, 1702, 1944, 1948]
SLOW = [pytest.param(seed, marks=pytest.mark.slow) for seed in (*range(20, 120), *ONCE_WRONG)]


@pytest.mark.parametrize("seed", [*range(20), *SLOW])
def test_the_score_is_the_models_own_or_we_say_why_not(seed):
    kind, about = outcome(seed)
    assert kind != "wrong", about
