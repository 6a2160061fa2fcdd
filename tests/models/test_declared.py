import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from support import zoo
from woe_lib.checks.check import findings_of
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.converting import Converting
from woe_lib.models.declared import as_declared, sparse_fitting
from woe_lib.models.loading import LoadedModel, load
from woe_lib.models.selecting import prepare_on
from woe_lib.spec.model import ModelOptions

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"income": RNG.normal(size=300), "late": RNG.poisson(1.2, 300) * 1.0})
TARGET = FRAME["income"] + FRAME["late"] + 4 * (FRAME["late"] == 0)


def from_file(estimator, folder, **keys):
    path = folder / "model.json"
    estimator.save_model(path)
    model = as_declared(load(path), ModelOptions(path=path.name, **keys)).model
    model.prepare(FRAME)
    return model


def test_a_number_that_stands_for_a_gap(tmp_path):
    frame = FRAME.replace({"late": {0: -999}})
    fitted = zoo.xgb("regression", missing=-999).fit(frame, TARGET)
    expected = fitted.predict(frame)
    assert not np.allclose(from_file(fitted, tmp_path).predict(frame)[:, 0], expected)
    declared = from_file(fitted, tmp_path, missing=-999)
    np.testing.assert_array_equal(declared.predict(frame)[:, 0], expected)


def test_fitting_on_sparse_data_is_suspected_until_it_is_declared(tmp_path):
    fitted = zoo.xgb("regression", max_depth=6).fit(csr_matrix(FRAME), TARGET)
    (finding,) = findings_of(sparse_fitting(from_file(fitted, tmp_path), FRAME))
    assert (finding.code, '"late"' in finding.message) == ("sparse_fitting", True)
    assert sparse_fitting(from_file(fitted, tmp_path, sparse=False), FRAME) == []
    declared = from_file(fitted, tmp_path, sparse=True)
    assert sparse_fitting(declared, FRAME) == []
    np.testing.assert_array_equal(declared.predict(FRAME)[:, 0], fitted.predict(csr_matrix(FRAME)))


def test_it_is_suspected_behind_a_wrapper_too(tmp_path):
    fitted = zoo.xgb("regression", max_depth=6).fit(csr_matrix(FRAME), TARGET)
    model = from_file(fitted, tmp_path)
    converting = Converting(model, [("late", pd.to_numeric)])
    assert sparse_fitting(converting, FRAME.astype({"late": str}))[0].features == ["late"]
    model.name_inputs(("income", "late"))
    wider = FRAME.assign(other=1.0)[["late", "other", "income"]]
    assert sparse_fitting(prepare_on(model, wider), wider)[0].features == ["late"]


@pytest.mark.parametrize("rows", [300, 40])
def test_fitting_on_dense_data_is_not_suspected(rows, tmp_path):
    fitted = zoo.xgb("regression", max_depth=8).fit(FRAME, TARGET)
    assert sparse_fitting(from_file(fitted, tmp_path), FRAME[:rows]) == []


def test_other_models_refuse_the_keys():
    forest = zoo.member("forest").obj
    with pytest.raises(InputError, match=r"model\.missing is only for XGBoost"):
        as_declared(LoadedModel(adapt(forest), [], forest), ModelOptions(python="a:b", missing=0))
