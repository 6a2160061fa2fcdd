import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from support import zoo
from woe_lib.errors import InputError
from woe_lib.explainers.frames import feature_frames
from woe_lib.models.file_formats import self_contained
from woe_lib.models.loading import load

X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32), columns=[*"ab"])
WEIGHTS = np.float32([[2], [-3]])


def loaded(graph, folder):
    onnx.save(graph, folder / "m.onnx")
    return load(folder / "m.onnx").model


def product(batch=None):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, 1])],
        [numpy_helper.from_array(WEIGHTS, "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize("batch", [1, 8, 64])
def test_a_fixed_batch(tmp_path, batch):
    np.testing.assert_allclose(loaded(product(batch), tmp_path).predict(X), X @ WEIGHTS, atol=1e-5)


def test_external_data_goes_into_the_copy(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(product(), path)
    assert self_contained(path, tmp_path / "copy") == path
    onnx.save(product(), path, save_as_external_data=True, location="w.data", size_threshold=0)
    copy = self_contained(path, tmp_path / "copy")
    (tmp_path / "w.data").unlink()
    np.testing.assert_allclose(load(copy).model.predict(X), X @ WEIGHTS, atol=1e-5)
    with pytest.raises(InputError, match=r"m\.onnx: its external data"):
        self_contained(path, tmp_path / "copy")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (LinearRegression(), X, "several targets"),
        (MLPRegressor(hidden_layer_sizes=2, max_iter=1), X, "several targets"),
        (
            SVC(decision_function_shape="ovo"),
            np.digitize(X["a"], [-0.5, 0.5]),
            "one for each class",
        ),
    ],
)
def test_outputs_that_are_not_classes_are_refused(tmp_path, estimator, target, message):
    graph = to_onnx(estimator.fit(X.to_numpy(), target), X.to_numpy())
    with pytest.raises(InputError, match=message):
        loaded(graph, tmp_path).prepare(X)


def test_an_input_per_column_under_the_names_that_the_converter_changed(tmp_path):
    def view(rows):
        return zoo.padded(rows).fillna("").astype({"home town": object, "age (years)": np.float32})

    steps = [("n", StandardScaler(), [0]), ("t", OneHotEncoder(), [1]), ("p", OneHotEncoder(), [2])]
    pipeline = make_pipeline(ColumnTransformer(steps), zoo.linear("binary"))
    member = zoo.fit(pipeline, "binary", view, ["age (years)", *zoo.CATEGORIES])
    model = loaded(to_onnx(pipeline, view(member.training)[:1]), tmp_path)
    assert (model.inputs.text, model.inputs.categorical) == ({"home_town"}, {"home_town", "plan"})
    data = member.training.iloc[:, ::-1]
    rows, _ = feature_frames(model, data, data)
    np.testing.assert_allclose(model.predict(rows), member.expected(member.training), atol=2e-5)
