"""Reads and runs ONNX graphs that take one tensor, or one input per column."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from google.protobuf.message import DecodeError

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, predicting, quoted, several_targets
from woe_lib.models.estimator import as_floats, both_classes
from woe_lib.models.levels import Levels
from woe_lib.models.libraries.onnx import graph as onnx_graph
from woe_lib.models.model import Model
from woe_lib.models.outputs import probability_fault

_SURVEY_ROWS = 200
# The share of rows whose largest score must be their label's. An SVM's votes can tie.
_AGREEMENT = 0.9


class OnnxModel(Model):
    """Predicts with an ONNX graph, in ONNX Runtime on one thread."""

    description = "ONNX model"

    def __init__(self, model: Any) -> None:
        graph = model.graph
        self.classes = onnx_graph.classes(graph)
        self._words = Levels(onnx_graph.words(graph))
        self._encoded = onnx_graph.encoded_tensors(graph)
        self._label = onnx_graph.label_tensor(graph)
        self._output = onnx_graph.score_tensor(graph)
        self._regressor = onnx_graph.is_regressor(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self._feeds = self._session.get_inputs()
        self._types = {given.name: onnx_graph.dtype_of(given) for given in graph.input}
        self.float32 = np.dtype(np.float64) not in self._types.values() or any(
            node.domain == "ai.onnx.ml" for node in graph.node
        )
        self.inputs = self._read_inputs()
        fixed = (size for given in self._feeds for size in given.shape[:1] if isinstance(size, int))
        self._batch = next((size for size in fixed if size > 0), None)
        self.scale = "value" if self.classes is None else "probability"
        self._surveyed = self._reversed = False

    def prepare(self, training: pd.DataFrame) -> None:
        self._survey(training)

    def predict(self, frame: pd.DataFrame) -> Floats:
        if not self._surveyed:
            self._survey(frame)
        outputs = as_outputs(self._run(self._output, frame), len(frame))
        outputs = both_classes(outputs, self.scale)
        return outputs[:, ::-1].copy() if self._reversed else outputs

    def by_position(self) -> bool:
        return self.inputs.names is None

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        """Returns the numeric features that meet no encoder, and text that an encoder knows."""
        known = (
            name for name, own in training.items() if np.isfinite(self._words.codes(own)).any()
        )
        plain = self.inputs.numeric if self._encoded else training.columns
        return {*plain, *(map(str, known) if self._words.values else ())}

    def _run(self, output: str, frame: pd.DataFrame) -> np.ndarray:
        rows, batch = len(frame), self._batch or len(frame)
        with predicting():
            if self.inputs.names is not None:
                frame = frame[list(self.inputs.names)]
            if rows % batch:  # Fill the last batch with rows that are then dropped.
                frame = frame.iloc[np.arange(rows + -rows % batch) % rows]
            blocks = [frame] if len(self._feeds) == 1 else [frame[[name]] for name in frame]
            feed = {
                given.name: self._tensor(given, block)
                for given, block in zip(self._feeds, blocks, strict=True)
            }
            parts = [
                self._session.run([output], {n: own[at : at + batch] for n, own in feed.items()})
                for at in range(0, rows, batch)
            ]
            return np.concatenate([part.reshape(batch, -1) for (part,) in parts])[:rows]

    def _survey(self, frame: pd.DataFrame) -> None:
        """Infers the classes and scale, which the graph omits, from some scores and labels."""
        frame = frame.iloc[:: -(-len(frame) // _SURVEY_ROWS)]
        outputs = as_outputs(self._run(self._output, frame), len(frame))
        width, shares = outputs.shape[1], probability_fault(outputs) is None
        numbered = self.classes is None and width > 1
        if numbered:
            scored = self._label or shares or re.search("logit|score", self._output, re.IGNORECASE)
            if not scored or (self._regressor and not self._label):
                raise several_targets()
        classes = tuple(range(width)) if numbered else self.classes
        if classes is not None:
            if max(2, width) != len(classes):
                raise _not_by_class() if self._label else several_targets()
            self.scale = "probability" if shares else "margin"
            if self._label and (numbered or not shares):
                given = Levels(classes).codes(pd.Series(self._run(self._label, frame)[:, 0]))
                top = both_classes(outputs, self.scale).argmax(axis=1)
                # A two-class SVM's margins come in the reverse order of its classes.
                self._reversed = len(classes) == 2 and np.mean(given == 1 - top) > _AGREEMENT
                if not self._reversed and np.mean(given == top) < _AGREEMENT:
                    raise _not_by_class()
        self.classes, self._surveyed = classes, True

    def _read_inputs(self) -> ModelInputs:
        widths = [given.shape[1] if len(given.shape) > 1 else 1 for given in self._feeds]
        if any(len(given.shape) > 2 for given in self._feeds) or (
            len(widths) > 1 and any(isinstance(width, int) and width > 1 for width in widths)
        ):
            raise InputError(
                "its inputs are neither one table nor one column each. Call it from your own "
                "function, and name that under `model.python`."
            )
        if len(widths) == 1:
            return ModelInputs(count=widths[0] if isinstance(widths[0], int) else None)
        kinds = {given.name: self._types[given.name].kind for given in self._feeds}
        text = frozenset(name for name, kind in kinds.items() if kind == "O")
        numeric = frozenset(name for name, kind in kinds.items() if kind in "fiu")
        coded = frozenset(name for name in numeric if name in self._encoded)
        return ModelInputs(tuple(kinds), len(kinds), text | coded, text, numeric - coded)

    def _tensor(self, given: Any, block: pd.DataFrame) -> np.ndarray:
        dtype = self._types[given.name]
        if dtype.kind == "O":
            # A string tensor has no gaps. Converters expect the empty string in their place.
            words = [self._words.restore(column).fillna("") for _, column in block.items()]
            tensor = np.column_stack([column.astype(str).to_numpy(object) for column in words])
        else:
            tensor = as_floats(block)
            if dtype.kind != "f":
                if np.isnan(tensor).any():
                    raise InputError(
                        f'model takes "{given.name}" as whole numbers, which cannot be missing. '
                        "Fill its gaps, or export the model with a float input."
                    )
                tensor = np.rint(tensor)
            tensor = tensor.astype(dtype)
        return tensor if len(given.shape) != 1 else tensor.ravel()


def read(path: Path) -> Model:
    """Returns the model in an ONNX file."""
    return OnnxModel(onnx.load(path))


def with_weights(path: Path, scratch: Path) -> Path:
    """Returns `path`, or if it has external data, a copy in `scratch` with that data inside."""
    try:
        bare = onnx.load(path, load_external_data=False)
    except DecodeError:
        return path  # The error is reported when the model is loaded.
    try:
        whole = onnx.load(path)
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        raise InputError(
            f"its external data cannot be read ({quoted(error)}). Keep that file beside it."
        ) from error
    if whole == bare:
        return path
    scratch.mkdir(parents=True, exist_ok=True)
    onnx.save(whole, scratch / path.name)
    return scratch / path.name


def _not_by_class() -> InputError:
    return InputError(
        "model's scores do not follow its labels, so they are not one for each class. Export it "
        'with probabilities, or an SVM with `decision_function_shape="ovr"`.'
    )
