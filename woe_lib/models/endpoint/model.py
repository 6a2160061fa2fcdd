"""Wraps an endpoint as a model: sends rows in batches, and reads probabilities or values back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.checks.endpoints import GapsAsFalse
from woe_lib.errors import InputError, listed, located
from woe_lib.models.calls import as_outputs
from woe_lib.models.endpoint.client import Client, EndpointDown, on_trial
from woe_lib.models.endpoint.mlflow import Mlflow
from woe_lib.models.endpoint.open_inference import OpenInference
from woe_lib.models.endpoint.protocol import Reply, ScoringProtocol
from woe_lib.models.endpoint.signature import typed
from woe_lib.models.loading import LoadedModel
from woe_lib.models.model import Model
from woe_lib.models.swap import fixed_rows
from woe_lib.spec.model import ModelOptions

# More different whole numbers than this are a score, such as a scorecard's points.
_MOST_LABELS = 20
_ROUNDING = 0.005
_TRIAL_ROWS = 20


def open_endpoint(options: ModelOptions, share: int = 1) -> LoadedModel:
    """Connects to the endpoint. `share` processes together keep to `requests_per_second`."""
    client = Client(options, share)
    path = client.url.path.rstrip("/")
    if not (options.protocol or "/v2/models/" in path or path.endswith("/invocations")):
        raise client.refusal(
            "has neither /invocations nor /v2/models/ in it, so its protocol is unknown. Set "
            "model.protocol to `mlflow` or `open_inference`."
        )
    mlflow = options.protocol == "mlflow" if options.protocol else path.endswith("/invocations")
    protocol = Mlflow(client) if mlflow else OpenInference(client)
    model = EndpointModel(protocol, options)
    return LoadedModel(model, [protocol.signature.check], model)


class EndpointModel(Model):
    """Predicts by calling an endpoint.

    Unless the spec lists the classes, `classes` and `scale` are known only after `prepare`.
    """

    # Its precision is unknown, and replicas may differ in their last digits.
    float32 = True

    def __init__(self, protocol: ScoringProtocol, options: ModelOptions) -> None:
        self.inputs = protocol.signature.inputs
        self.classes = tuple(options.classes) if options.classes else None
        self.scale = "probability" if self.classes else "value"
        self.description = f"{protocol.title} endpoint {protocol.client.name}"
        self._protocol, self._refusal = protocol, protocol.client.refusal
        self._batch_rows = options.batch_rows
        self._filled: pd.DataFrame | None = None
        self._width: int | None = None
        self._trial_rows = pd.DataFrame()

    def prepare(self, training: pd.DataFrame) -> None:
        with located("model.url: "):
            for values, field in self._protocol.signature.paired(training):
                typed(values.drop_duplicates(), field)
        step = -(-len(training) // max(1, min(_TRIAL_ROWS, self._batch_rows - 1)))
        self._trial_rows = training.iloc[::step].copy()
        first = {name: values.iloc[[values.notna().argmax()]] for name, values in training.items()}
        self._filled = pd.DataFrame({name: values.array for name, values in first.items()})
        outputs, names = self._outputs(fixed_rows(training))
        width = outputs.shape[1]
        if width == 1:
            self._refuse_labels(outputs[:, 0])
        if self.classes is None and width > 1:
            self.classes, self.scale = names or tuple(range(width)), "probability"
        if self.classes and len(self.classes) != max(width, 2):
            raise self._refusal(
                f"gives {width} for each row, but model.classes lists {len(self.classes)}. List "
                "one class for each probability, in the endpoint's order."
            )
        self._width = width
        self._probabilities(outputs, names)

    def predict(self, frame: pd.DataFrame) -> Floats:
        if self._width is None:
            self.prepare(frame)
        if frame.empty:
            return np.empty((0, len(self.classes or [None])))
        outputs, names = self._outputs(frame)
        if outputs.shape[1] != self._width:
            raise self._uneven()
        return self._probabilities(outputs, names)

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        try:
            with on_trial():
                yield
        except EndpointDown as down:
            if down.status != 500:
                raise
            raise InputError(f"{down}.") from None

    def by_position(self) -> bool:
        """Finds out by sending a few rows with their columns in another order, if need be."""
        rows = self._trial_rows
        if self.inputs.names or self.inputs.count or rows.shape[1] < 2:
            return super().by_position()
        turned = [*rows.columns[1:], rows.columns[0]]
        if (same := self._answers_alike(rows, rows[turned])) is not None:
            return not same
        # It refuses another order if it checks the names, but also if text lands among numbers.
        return bool(self._answers_alike(rows, rows, turned))

    def trial_checks(self, training: pd.DataFrame) -> list[Check]:
        """Finds the booleans whose gaps score as false does. Only MLflow is sent such gaps."""
        if not isinstance(self._protocol, Mlflow):
            return []
        found, rows = [], self._trial_rows
        for values, field in self._protocol.signature.paired(training):
            if values.hasnans and typed(values.drop_duplicates(), field).dtype.kind == "b":
                name = str(values.name)
                if self._answers_alike(rows.assign(**{name: False}), rows.assign(**{name: None})):
                    found.append(name)
        return [GapsAsFalse(found)] if found else []

    def _answers_alike(
        self, rows: pd.DataFrame, changed: pd.DataFrame, names: list[str] | None = None
    ) -> bool | None:
        """Returns whether `changed`, sent under `names`, scores as `rows` do. None: refused."""
        usual, _ = self._batch(rows)
        try:
            with self.on_trial():
                now, _ = self._batch(changed, names)
        except InputError:
            return None
        return now.shape == usual.shape and np.allclose(now, usual, 0, 1e-5 * np.abs(usual).max())

    def _outputs(self, frame: pd.DataFrame) -> tuple[Floats, tuple[str, ...] | None]:
        # Leave room for the row that `_batch` may add.
        size = max(1, self._batch_rows - bool(frame.isna().any(axis=None)))
        parts = [frame.iloc[at : at + size] for at in range(0, len(frame), size)]
        batches = self._protocol.client.each(self._batch, parts)
        if len({(outputs.shape[1], names) for outputs, names in batches}) > 1:
            raise self._uneven()
        return np.concatenate([outputs for outputs, _ in batches]), batches[0][1]

    def _batch(
        self, frame: pd.DataFrame, names: list[str] | None = None
    ) -> tuple[Floats, tuple[str, ...] | None]:
        sent = frame
        if len(frame) < self._batch_rows and frame.isna().all().any():
            # A column of nothing but nulls has no type, and reaches the model as None, not NaN.
            sent = pd.concat([frame, self._filled], ignore_index=True)
        with located("model.url: "):
            columns = self._protocol.signature.columns(
                sent.set_axis(names, axis=1) if names else sent
            )
        answer = self._protocol.ask(columns)
        if len(answer.rows) != len(sent):
            raise self._refusal(
                f"gave {len(answer.rows):,} answers for {len(sent):,} rows. It must give one for "
                "each row, in order. If it cuts long requests short, lower model.batch_rows."
            )
        return self._numbers(answer)[: len(frame)], answer.names

    def _numbers(self, answer: Reply) -> Floats:
        cells = np.array(answer.rows, dtype=object)
        # NumPy would read "1" and true as numbers.
        if {str, bool} & set(map(type, cells.flat)):
            raise self._labels([cell for cell in cells.flat if isinstance(cell, str | bool)])
        try:
            return as_outputs(answer.rows, len(answer.rows))
        except InputError:
            raise self._refusal(
                "answered with neither one number for each row, nor one for each row and class. "
                + self._protocol.for_probabilities
            ) from None

    def _refuse_labels(self, values: Floats) -> None:
        distinct = np.unique(values)
        if len(distinct) <= _MOST_LABELS and (distinct == distinct.round()).all():
            raise self._labels([f"{label:.0f}" for label in distinct])

    def _probabilities(self, outputs: Floats, names: tuple[str, ...] | None) -> Floats:
        if self.classes is None:
            return outputs
        given = outputs
        if outputs.shape[1] == 1:
            outputs = np.column_stack([1 - outputs, outputs])
        elif names and set(names) == set(labels := [*map(str, self.classes)]):
            outputs = outputs[:, [names.index(label) for label in labels]]
        unsummed = np.abs(outputs.sum(axis=1) - 1) > _ROUNDING * outputs.shape[1]
        if (wrong := unsummed | (outputs < -1e-6).any(axis=1)).any():
            shown = ", ".join(f"{value:.4g}" for value in given[wrong.argmax()][:6])
            raise self._refusal(
                f"answered [{shown}] for a row{f', as {listed(names)}' if names else ''}. Those "
                "are not the probabilities of its classes, which lie between 0 and 1 and sum to "
                f"1. {self._protocol.for_probabilities}"
            )
        return outputs

    def _labels(self, seen: Sequence[Any]) -> InputError:
        return self._refusal(
            f"answers with labels ({listed(dict.fromkeys(seen))}), and explanations need "
            f"probabilities. {self._protocol.for_probabilities}"
        )

    def _uneven(self) -> InputError:
        return self._refusal(
            "gave other outputs in one answer than in another. It must give the same ones each "
            "time. If the model was replaced, run the audit again."
        )
