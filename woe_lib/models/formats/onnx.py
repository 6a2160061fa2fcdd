"""ONNX graphs that take one tensor, or one input per column."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import Inputs
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, predicting, several_targets
from woe_lib.models.estimators.base import as_floats, both_classes
from woe_lib.models.levels import Levels
from woe_lib.models.model import Model

_LABELS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_ENCODERS = ("OneHotEncoder", "LabelEncoder")
_MOVERS = ("ArrayFeatureExtractor", "Cast", "Concat", "Gather", "Identity", "Reshape", "Slice")
_WORDS = ("cats_strings", "keys_strings")


class OnnxModel(Model):
    description = "ONNX model"

    def __init__(self, graph: Any) -> None:
        nodes = graph.graph.node
        self.classes = next((tuple(own) for own in _attributes(nodes[::-1], _LABELS)), None)
        self._words = Levels(word for own in _attributes(nodes, _WORDS) for word in own)
        self._encoded = _encoded_tensors(nodes)
        self._output = _score_tensor(graph.graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self._feeds = self._session.get_inputs()
        self._types = {given.name: _dtype(given) for given in graph.graph.input}
        self.float32 = np.dtype(np.float64) not in self._types.values() or any(
            node.domain == "ai.onnx.ml" for node in nodes
        )
        self.inputs = self._read_inputs()
        self.scale = "value" if self.classes is None else "probability"
        self._surveyed = False

    def predict(self, frame: pd.DataFrame) -> Floats:
        with predicting():
            if self.inputs.names is None:
                blocks = [frame]
            else:
                blocks = [frame[[name]] for name in self.inputs.names]
            feed = {
                given.name: self._tensor(given, block)
                for given, block in zip(self._feeds, blocks, strict=True)
            }
            outputs = as_outputs(self._session.run([self._output], feed)[0], len(frame))
        if not self._surveyed:
            self._survey(outputs)
        return both_classes(outputs, self.scale)

    def _survey(self, outputs: Floats) -> None:
        """The graph does not say whether its scores are probabilities, so look at some."""
        width = outputs.shape[1]
        shares = bool((outputs >= -1e-5).all() and (outputs <= 1 + 1e-5).all())
        shares = shares and (width == 1 or np.allclose(outputs.sum(axis=1), 1, atol=1e-3))
        if self.classes is None and width > 1:
            self.classes = tuple(range(width))
        if self.classes is not None:
            if max(2, width) != len(self.classes):
                raise several_targets()
            self.scale = "probability" if shares else "margin"
        self._surveyed = True

    def _read_inputs(self) -> Inputs:
        widths = [given.shape[1] if len(given.shape) > 1 else 1 for given in self._feeds]
        if any(len(given.shape) > 2 for given in self._feeds) or (
            len(widths) > 1 and any(isinstance(width, int) and width > 1 for width in widths)
        ):
            raise InputError(
                "its inputs are neither one table nor one column each. Call it from your own "
                "function, and name that under `model.python`."
            )
        if len(widths) == 1:
            return Inputs(count=widths[0] if isinstance(widths[0], int) else None)
        kinds = {given.name: self._types[given.name].kind for given in self._feeds}
        text = frozenset(name for name, kind in kinds.items() if kind == "O")
        numeric = frozenset(name for name, kind in kinds.items() if kind in "fiu")
        coded = frozenset(name for name in numeric if name in self._encoded)
        return Inputs(tuple(kinds), len(kinds), text | coded, text, numeric - coded)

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
    return OnnxModel(onnx.load(path))


def _dtype(value: Any) -> np.dtype[Any]:
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))


def _attributes(nodes: Any, names: tuple[str, ...]) -> list[list[Any]]:
    found = [own for node in nodes for own in node.attribute if own.name in names]
    return [[word.decode() for word in own.strings] or list(own.ints) for own in found]


def _encoded_tensors(nodes: Any) -> set[str]:
    """The tensors whose values reach a category encoder unchanged."""
    found: set[str] = set()
    for node in reversed(nodes):
        if node.op_type in _ENCODERS or (node.op_type in _MOVERS and found & set(node.output)):
            found.update(node.input)
    return found


def _score_tensor(graph: Any) -> str:
    """The name of the scores. A ZipMap's input is made an output, as its dicts are slow."""
    for node in graph.node:
        if node.op_type == "ZipMap":
            graph.output.append(onnx.ValueInfoProto(name=node.input[0]))
            return str(node.input[0])
    scores = [str(output.name) for output in graph.output if _dtype(output).kind == "f"]
    if not scores:
        raise InputError("it gives labels but no scores. Export it with its probabilities.")
    return next((name for name in scores if re.search("prob", name, re.IGNORECASE)), scores[-1])
