"""Speaks MLflow's scoring protocol: `POST /invocations` with a `dataframe_split`."""

import ast
import re
from contextlib import suppress
from typing import Any

import numpy as np

from woe_lib.models.endpoint.client import Client, EndpointDown
from woe_lib.models.endpoint.protocol import Reply, ScoringProtocol
from woe_lib.models.endpoint.signature import ANY, DATE, TEXT, Field, RequestColumn, Signature

_TYPES: dict[str, np.dtype[Any]] = {
    "boolean": np.dtype(bool),
    "integer": np.dtype(np.int32),
    "long": np.dtype(np.int64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "string": TEXT,
    "datetime": DATE,
    "Any": ANY,
}
_QUOTED_SIGNATURE = re.compile(r"with schema '\[(.*?)\]'\. Error: ", re.DOTALL)
_ENTRY = re.compile(
    r"""(?:(?P<name>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+):\ )?
    (?:Tensor\('(?P<tensor>\w+)',\ \(-1,\ ?(?P<width>-?\d*)\)\) | (?P<type>\w+))
    (?:\ \((?P<need>required|optional)\))?(?:,\ |$)""",
    re.VERBOSE,
)
_ADVICE = (
    "Check that the data has the columns, types and categories that the model was fitted on, "
    "and list any other columns in data.drop."
)


class Mlflow(ScoringProtocol):
    """Scores rows on an MLflow scoring server."""

    title = "MLflow"
    for_probabilities = (
        'Log the model with pyfunc_predict_fn="predict_proba", or have your PythonModel\'s '
        "predict return the probabilities, and serve that version."
    )

    def __init__(self, client: Client) -> None:
        self.client = client
        bare = client.url.path == "/"
        self._url = client.url.copy_with(path="/invocations") if bare else client.url
        self.signature = self._read_signature()

    def ask(self, columns: list[RequestColumn]) -> Reply:
        table = {
            "columns": [column.name for column in columns],
            "data": list(zip(*(column.values for column in columns), strict=True)),
        }
        reply = self.client.read(self.client.send(self._url, {"dataframe_split": table}), _ADVICE)
        rows = reply.get("predictions") if isinstance(reply, dict) else reply
        if not isinstance(rows, list):
            raise self.client.refusal(
                'answered with no list of "predictions", so not as MLflow does. Check '
                "model.protocol, and that the model returns an array or a DataFrame."
            )
        if rows and all(isinstance(row, dict) for row in rows):
            names = tuple(rows[0])
            return Reply([[row.get(name) for name in names] for row in rows], names)
        return Reply(rows)

    def _read_signature(self) -> Signature:
        """Returns the signature, which the server shows only in its error for an empty table."""
        try:
            response = self.client.send(self._url, {"dataframe_split": {"columns": [], "data": []}})
        except EndpointDown as down:
            if down.status != 500:
                raise
            return Signature()
        if response.status_code in (401, 403, 404, 405):
            self.client.read(response, _ADVICE)
        with suppress(ValueError, LookupError, TypeError, SyntaxError):
            if quoted := _QUOTED_SIGNATURE.search(response.json()["message"]):
                return _parsed(quoted[1])
        return Signature()


def _parsed(text: str) -> Signature:
    """Returns the signature in `text`, or an empty one unless every entry is understood."""
    entries = list(_ENTRY.finditer(text))
    if "".join(entry[0] for entry in entries) != text:
        return Signature()
    fields = []
    for entry in entries:
        dtype = np.dtype(entry["tensor"]) if entry["tensor"] else _TYPES[entry["type"]]
        gaps = dtype.kind not in ("iub" if entry["tensor"] else "iu")
        if entry["tensor"] and not entry["name"]:
            each = Field(None, dtype, gaps)
            return Signature((each,) * int(entry["width"] or 1), each)
        name = entry["name"] and ast.literal_eval(entry["name"])
        fields.append(Field(name, dtype, gaps, optional=entry["need"] == "optional"))
    return Signature(tuple(fields))
