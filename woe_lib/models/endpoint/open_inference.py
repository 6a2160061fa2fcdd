"""Speaks Open Inference, as MLServer, KServe and Triton do: `POST /v2/models/NAME/infer`."""

from typing import Any

import httpx
import numpy as np
from pydantic import BaseModel, ValidationError

from woe_lib.errors import listed
from woe_lib.models.endpoint.client import Client
from woe_lib.models.endpoint.protocol import Reply, ScoringProtocol
from woe_lib.models.endpoint.signature import DATE, TEXT, Field, RequestColumn, Signature

_TYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": TEXT,
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_ADVICE = (
    "Check that the data has the columns, types and categories that the model was fitted on, in "
    "that order, or declare the model's `inputs` in its metadata."
)


class _Tensor(BaseModel):
    name: str
    datatype: str
    shape: list[int]
    parameters: dict[str, Any] | None = None
    data: list[Any] = []

    @property
    def is_column(self) -> bool:
        return self.shape[1:] in ([], [1])


class _Tensors(BaseModel):
    """The model's metadata, or an answer."""

    inputs: list[_Tensor] | None = None
    outputs: list[_Tensor] | None = None


class OpenInference(ScoringProtocol):
    """Sends a tensor for each column, or one matrix if the model's metadata declares that."""

    title = "Open Inference"
    for_probabilities = (
        'Have the server offer an output named "predict_proba" or "probabilities". MLServer does '
        "for a scikit-learn or XGBoost model with predict_proba, and for an MLflow model logged "
        'with pyfunc_predict_fn="predict_proba". The scikit-learn runtime of KServe gives them '
        "with the environment variable PREDICT_PROBA=true."
    )

    def __init__(self, client: Client) -> None:
        self.client = client
        model = client.url.raw_path.partition(b"?")[0].decode().rstrip("/").removesuffix("/infer")
        self._url = client.url.copy_with(path=f"{model}/infer")
        response = client.send(client.url.copy_with(path=model))
        # A gateway may pass only the scoring route.
        declared = self._tensors(client.read(response, "")) if response.is_success else _Tensors()
        self._inputs = {tensor.name: tensor for tensor in declared.inputs or ()}
        self._matrix = self._declared_matrix()
        self.signature = self._read_signature()
        offered = _probabilities(declared.outputs or [])
        self._output: str | None = offered.name if offered else "predict_proba"
        self._settled = offered is not None
        self._refuses_null = False

    def ask(self, columns: list[RequestColumn]) -> Reply:
        request = self._request(columns)
        settled = self._settled
        wanted = {"outputs": [{"name": self._output}]} if self._output else {}
        response = self._send(request | wanted)
        if not settled and response.status_code in (400, 404, 422):
            # A regressor has no probabilities. If these are labels, they are refused later.
            response = self._send(request)
            self._output = None if response.is_success else self._output
        reply = self.client.read(response, _ADVICE)
        self._settled = True
        return self._answer(self._tensors(reply).outputs or [])

    def _send(self, request: dict[str, Any]) -> httpx.Response:
        """Sends gaps as null, or as a bare NaN once the server has refused that as Triton does."""
        if not self._refuses_null:
            response = self.client.send(self._url, request)
            if response.is_success or "JSON non-number as double" not in response.text:
                return response
            self._refuses_null = True
        return self.client.send(
            self._url, request | {"inputs": [*map(_with_nan, request["inputs"])]}
        )

    def _declared_matrix(self) -> _Tensor | None:
        inputs = list(self._inputs.values())
        odd = [t.name for t in inputs if t.datatype not in _TYPES or not t.is_column]
        if len(inputs) == 1 and odd and len(inputs[0].shape) == 2 and inputs[0].datatype in _TYPES:
            return inputs[0]
        if odd:
            raise self.client.refusal(
                f"takes {listed(odd)}, which cannot be filled from a table's columns. It must "
                "take one matrix, or a tensor for each column. Otherwise call it from a "
                "function, and name that under model.python."
            )
        return None

    def _read_signature(self) -> Signature:
        if self._matrix:
            each = _field(None, self._matrix)
            return Signature((each,) * self._matrix.shape[1], each)
        return Signature(tuple(map(_field, self._inputs, self._inputs.values())))

    def _request(self, columns: list[RequestColumn]) -> dict[str, Any]:
        if self._matrix is None:
            return {"parameters": {"content_type": "pd"}, "inputs": [*map(self._input, columns)]}
        rows = list(zip(*(column.values for column in columns), strict=True))
        matrix = {
            "name": self._matrix.name,
            "datatype": self._matrix.datatype,
            "shape": [len(rows), len(columns)],
            "data": [value for row in rows for value in row],
        }
        return {"inputs": [matrix]}

    def _input(self, column: RequestColumn) -> dict[str, Any]:
        name, dtype, values = column
        tensor: dict[str, Any] = {"name": name, "shape": [len(values), 1], "data": values}
        declared = self._inputs.get(str(name))
        if declared:
            tensor["datatype"] = declared.datatype
            tensor["shape"] = tensor["shape"][: len(declared.shape) or 1]
        elif dtype.kind in "UM":
            tensor["datatype"] = "BYTES"
        elif dtype.kind == "f" or None in values:
            # Only floats hold a gap. As BOOL, it would arrive as false.
            tensor |= {"datatype": "FP64", "data": [v if v is None else float(v) for v in values]}
        else:
            tensor["datatype"] = "BOOL" if dtype.kind == "b" else "INT64"
        if tensor["datatype"] == "BYTES" and not (declared and _content_type(declared)):
            tensor["parameters"] = {"content_type": "datetime" if dtype == DATE else "str"}
        return tensor

    def _answer(self, outputs: list[_Tensor]) -> Reply:
        if len(outputs) > 1 and all(tensor.is_column for tensor in outputs):
            likely = [tensor for tensor in outputs if "proba" in tensor.name.lower()]
            outputs = likely or outputs
        elif chosen := _probabilities(outputs):
            outputs = [chosen]
        if not outputs or (len(outputs) > 1 and not all(tensor.is_column for tensor in outputs)):
            raise self.client.refusal(
                f"answered with the outputs [{listed(tensor.name for tensor in outputs)}], of "
                f"which none is clearly the one to explain. {self.for_probabilities}"
            )
        try:
            parts = [np.array(t.data, dtype=object).reshape(t.shape[0], -1) for t in outputs]
            rows = np.hstack(parts).tolist()
        except (ValueError, IndexError):
            raise self.client.refusal(
                "answered with data that does not fill the shape that it gave. It must give one "
                "answer for each row."
            ) from None
        return Reply(rows, tuple(t.name for t in outputs) if len(outputs) > 1 else None)

    def _tensors(self, reply: Any) -> _Tensors:
        try:
            return _Tensors.model_validate(reply)
        except ValidationError:
            raise self.client.refusal(
                "does not answer in the Open Inference protocol. Check model.protocol."
            ) from None


def _probabilities(outputs: list[_Tensor]) -> _Tensor | None:
    """Returns the output that is named like probabilities, if there is exactly one."""
    named = [tensor for tensor in outputs if "proba" in tensor.name.lower()]
    return named[0] if len(named) == 1 else None


def _content_type(tensor: _Tensor) -> Any:
    return (tensor.parameters or {}).get("content_type")


def _with_nan(tensor: dict[str, Any]) -> dict[str, Any]:
    if not tensor["datatype"].startswith("FP"):
        return tensor
    return tensor | {"data": [np.nan if value is None else value for value in tensor["data"]]}


def _field(name: str | None, tensor: _Tensor) -> Field:
    dtype = DATE if _content_type(tensor) == "datetime" else _TYPES[tensor.datatype]
    return Field(name, dtype, gaps=dtype.kind not in "iub")
