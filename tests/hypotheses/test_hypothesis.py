import pickle
import re

import numpy as np
import pandas as pd
import pytest

from woe_lib import InputError
from woe_lib.hypotheses.groups import group_features
from woe_lib.hypotheses.hypothesis import resolve
from woe_lib.hypotheses.references import issued_reference, model_reference
from woe_lib.spec.hypotheses import HypothesisOptions

COLUMNS = ["Age", "PAY_0", "Credit Score", "PAY_2", "Gender"]
ISSUED = {"columns": ["first", "second"]}


def rule_of(**options):
    return resolve(HypothesisOptions(**options), COLUMNS, {"repayment": ["PAY_2", "PAY_0"]})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (None, 0.8, 0.8, 0.1, True)),
        ({"reference": "model"}, (None, 0.8, 0.8, 0.1, False)),
        ({"reference": "model", "gate": True, "tolerance": 0}, (None, 0.8, 0.8, 0, True)),
        ({"reference": ["Age", "repayment"]}, (2, None, 0.8, 0.1, True)),
        ({"reference": ISSUED}, (2, None, 0.8, 0.1, True)),
        ({"reference": ["Gender"], "match": "excludes", "top_k": 3}, (3, None, 1, 0, True)),
    ],
)
def test_defaults(options, expected):
    rule = rule_of(**options)
    assert (rule.top_k, rule.tau, rule.min_agreement, rule.tolerance, rule.gate) == expected
    assert rule.features == ["Age", "repayment", "Credit Score", "Gender"]
    assert pickle.loads(pickle.dumps(rule)) == rule


def test_description():
    rule = rule_of(reference=["Gender"], match="excludes", top_k=3, sign="positive")
    assert rule.describe() == 'The top 3 positive reasons include none of "Gender", in every run.'


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ({"reference": ["Agee"]}, 'reference names "Agee", which is not a feature. Did you mean'),
        ({"reference": ["PAY_0"]}, 'reference names "PAY_0", which is summed into'),
        ({"ordered": True, "match": "any"}, "ordered needs `match: exact`"),
        ({"at_least": 2}, "at_least needs `match: any`"),
        ({"match": "any", "top_k": 2, "at_least": 3}, "at_least is 3, but a run gives only 2"),
        ({"match": "any", "top_k": 3, "at_least": 2}, "at_least is 2, but any 3 of 4 features"),
        ({"reference": ["Age", "Age"]}, 'reference names "Age" twice'),
        ({"reference": ["Age"], "top_k": 2}, "top_k is 2, but the reference names 1"),
        ({"reference": ["Age", "Gender"], "match": "contains", "top_k": 1}, "top_k is 1, too few"),
        ({"reference": ["Age"], "match": "any"}, "top_k is missing"),
        ({"reference": ["Age", "repayment", "Credit Score", "Gender"]}, "reference names 4 of 4"),
        ({"reference": {"columns": []}}, "reference.columns is empty"),
        ({"top_k": 4}, "top_k is 4, with 4 features after grouping"),
        ({"top_k": 2, "tau": 0.5}, "top_k and tau"),
        ({"reference": "model", "sign": "positive"}, "sign cannot"),
        ({"importance": "native"}, "importance applies only"),
        ({"against": ["Age"], "match": "any"}, "against needs `match: exact`"),
        ({"against": ["Aeg"]}, 'against names "Aeg"'),
        ({"against": ["Age"], "reference": ["Age"]}, "against is the same"),
    ],
)
def test_refusals_start_with_the_key(options, start):
    with pytest.raises(InputError, match=f"^{re.escape(start)}"):
        rule_of(**options)


@pytest.mark.parametrize(
    "groups", [{"g": []}, {"g": ["PAY_1"]}, {"Age": ["PAY_0"]}, {"g": ["Age"], "h": ["Age"]}]
)
def test_bad_groups_are_refused(groups):
    with pytest.raises(InputError, match=r"^groups\."):
        group_features(COLUMNS, groups)


def test_issued_names_ignore_case_spacing_and_blanks():
    cells = pd.DataFrame(
        {"first": [" creditscore", "PAY_2", " "], "second": ["AGE", "PAY_0", None]}
    )
    issued = issued_reference(cells, ["a", "b", "c"], rule_of(reference=ISSUED))
    assert issued.tolist() == [[2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]


def test_an_unknown_issued_name_is_refused_with_its_place():
    cells = pd.DataFrame({"first": ["Age", "Age"], "second": [None, "Gendre"]})
    with pytest.raises(InputError, match=r'row b of column "second" holds "Gendre".*"Gender"'):
        issued_reference(cells, ["a", "b"], rule_of(reference=ISSUED))


def test_an_issued_name_that_fits_two_features_is_refused():
    rule = resolve(HypothesisOptions(reference={"columns": ["r"]}), ["age", "Age", "job"], {})
    assert issued_reference(pd.DataFrame({"r": ["Age"]}), ["0"], rule).tolist() == [[0, 1, 0]]
    with pytest.raises(InputError, match="could be any of"):
        issued_reference(pd.DataFrame({"r": ["AGE"]}), ["0"], rule)


def test_a_negative_importance_is_not_a_large_one():
    chosen = model_reference(np.array([-9, 0.2, 0.5, 0.1]), rule_of(reference="model", top_k=2))
    assert chosen.tolist() == [0, 2, 1, 0]


def test_excluding_a_grouped_column_undoes_the_groups():
    groups = {"repayment": ["PAY_2", "PAY_0"], "person": ["Age", "Gender"]}
    options = HypothesisOptions(reference=["Gender", "repayment"], match="excludes", top_k=1)
    rule = resolve(options, COLUMNS, groups)
    assert rule.features == COLUMNS
    assert {rule.features[at] for at in rule.named} == {"Gender", "PAY_0", "PAY_2"}
