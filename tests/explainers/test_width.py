import numpy as np
import pandas as pd
import pytest

from support.project import LOCAL


@pytest.mark.parametrize(
    ("method", "samples", "words"),
    [
        ("lime", 10**6, "the limit is"),
        ("kernel_shap", 10**5, "the limit is"),
        ("permutation_shap", 500, "takes 1201"),
    ],
)
def test_a_budget_that_does_not_suit_the_width_is_refused_before_validation(
    project, method, samples, words
):
    wide = pd.DataFrame(np.random.default_rng(0).random((20, 600))).add_prefix("x")
    project.save(wide.assign(id=range(20), repaid=["Yes", "No"] * 10))
    spec = project.spec(
        data={"expectations": "suite.json"},
        explainers={"wide": {"method": method, "samples": samples}},
    )
    (project.folder / "suite.json").write_text("Validation would refuse this.")
    ran = project.woe("audit", spec, *LOCAL)
    assert ran.code == 2
    assert "explainers.wide.samples" in ran.err
    assert words in ran.err
