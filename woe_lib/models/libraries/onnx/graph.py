"""Reads what an ONNX graph says about its scores, its labels and its categories."""

import re
from typing import Any

import numpy as np
import onnx

from woe_lib.errors import InputError
from woe_lib.models.calls import class_labels, several_targets

_LABELS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_WORDS = ("cats_strings", "keys_strings")
_ENCODERS = ("OneHotEncoder", "LabelEncoder")
_LOOKUPS = ("ArrayFeatureExtractor", "Gather")
_RESHAPERS = ("Cast", "Identity", "Reshape", "Squeeze", "Flatten")
_MOVERS = (*_LOOKUPS, *_RESHAPERS, "Concat", "Slice")


def dtype_of(value: Any) -> np.dtype[Any]:
    """Returns the NumPy type of one of a graph's input or output tensors."""
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))


def words(graph: Any) -> list[str]:
    """Returns the text levels of all the graph's encoders."""
    return [word for own in _attributes(graph.node, _WORDS) for word in own]


def encoded_tensors(graph: Any) -> set[str]:
    """Returns the names of the tensors whose values reach a category encoder unchanged."""
    found: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type in _ENCODERS or (node.op_type in _MOVERS and found & set(node.output)):
            found.update(node.input)
    return found


def label_tensor(graph: Any) -> str | None:
    """Returns the name of the first output that is not a float, which holds labels, or None."""
    tensors = (output for output in graph.output if output.type.HasField("tensor_type"))
    return next((str(output.name) for output in tensors if dtype_of(output).kind != "f"), None)


def classes(graph: Any) -> tuple[object, ...] | None:
    """Returns the labels of a classifier node or of the graph's look-up table, or None."""
    if listed := _attributes(graph.node[::-1], _LABELS):
        return tuple(listed[0])
    makers = {name: node for node in graph.node for name in node.output}
    node = makers.get(label_tensor(graph))
    while node is not None and node.op_type in _RESHAPERS:
        node = makers.get(node.input[0])
    if node is not None and node.op_type in _LOOKUPS:
        for table in graph.initializer:
            if table.name == node.input[0]:
                return class_labels(onnx.numpy_helper.to_array(table).ravel())
    return None


def score_tensor(graph: Any) -> str:
    """Returns the scores' name. A ZipMap's input is made an output, as its dicts are slow."""
    for node in graph.node:
        if node.op_type == "ZipMap":
            graph.output.append(onnx.ValueInfoProto(name=node.input[0]))
            return str(node.input[0])
    scores = [str(output.name) for output in graph.output if dtype_of(output).kind == "f"]
    if not scores:
        raise InputError("it gives labels but no scores. Export it with its probabilities.")
    named = [name for name in scores if re.search("prob", name, re.IGNORECASE)]
    if len(scores) > 1 and not named and label_tensor(graph) is None:
        raise several_targets()
    return named[0] if named else scores[-1]


def is_regressor(graph: Any) -> bool:
    """Returns whether the graph has a regressor node."""
    return any(node.op_type.endswith("Regressor") for node in graph.node)


def _attributes(nodes: Any, names: tuple[str, ...]) -> list[list[Any]]:
    found = [own for node in nodes for own in node.attribute if own.name in names]
    return [[word.decode() for word in own.strings] or list(own.ints) for own in found]
