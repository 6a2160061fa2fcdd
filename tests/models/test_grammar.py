"""Models from a grammar score a saved table as they scored the one that they were fitted on."""

import pytest

from support.grammar import outcome

KNOWN = {39: "A hidden encoder scores None, which the file has lost, as it scores an unknown word."}


def case(seed):
    marks = [pytest.mark.slow] if seed >= 20 else []
    if seed in KNOWN:
        marks.append(pytest.mark.xfail(reason=KNOWN[seed], strict=True))
    return pytest.param(seed, marks=marks)


@pytest.mark.parametrize("seed", [*map(case, range(120))])
def test_the_score_is_the_models_own_or_we_say_why_not(seed):
    kind, about = outcome(seed)
    assert kind != "wrong", about
