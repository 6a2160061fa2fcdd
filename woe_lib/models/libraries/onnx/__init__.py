"""Supports models that were exported to ONNX."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("onnx", "onnxruntime"),
    distributions=("onnxruntime",),
    install="onnx onnxruntime",
    extensions=(".onnx",),
    extra="onnx",
)
