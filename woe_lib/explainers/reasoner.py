"""`woe_lib.reasoner`: the reasons for decisions, from an explainer that is prepared once."""

import threading
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.explainers.base import Problem
from woe_lib.explainers.frames import as_frame, feature_frames
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.open_encoding import OpenEncoding
from woe_lib.explainers.registry import build
from woe_lib.explainers.repeat import choose_engine, repeat
from woe_lib.explainers.run import plan_runs
from woe_lib.explainers.setup import parse_method, prepare_problem
from woe_lib.hypotheses.hypothesis import Hypothesis, check_explainer, resolve
from woe_lib.models.checks import check_round_trip
from woe_lib.models.predictor import Predictor
from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.spec.method import MethodOptions
from woe_lib.spec.options import Names, Options, Whole
from woe_lib.stats.selection import margin, ranked, select, to_shares

_CHECKED_ROWS = 200
_BLOCK_CELLS = 200_000
# Margins closer than this may be ranked either way by the model's own rounding.
_LEVEL = 1e-4


class Reasoner:
    """Gives rows the reasons that an audit with the same seed selects in its first run.

    Threads take turns with it. A pickle holds the model and the training rows, and is prepared
    and checked anew where it is loaded.

    engine: the one that passed the spot check, or "stock".
    columns: those of every result. With `tau` there is a reason column for each feature.
    """

    def __init__(
        self,
        problem: Problem,
        options: MethodOptions,
        hypothesis: Hypothesis,
        output: object = "predicted",
    ) -> None:
        self._given = (replace(problem), options, hypothesis, output)
        self._hypothesis, self._output = hypothesis, output
        self._examples = problem.training_frame.head(1)
        self._encoding = OpenEncoding(problem.predictor.encoding, problem.training_frame)
        self._predictor = Predictor(problem.predictor.model, self._encoding)
        problem = replace(problem, predictor=self._predictor)
        self._explainer, self._margins = build(problem, options), Margins.read(problem)
        self._complete = np.isfinite(problem.training).all(axis=0)
        self._runs, self._turn = plan_runs(options, problem.seed, [0]), threading.Lock()
        check_explainer(
            hypothesis,
            slopes=self._explainer.slopes,
            fixed_output=output != "predicted",
            classifier=self._predictor.model.classes is not None,
        )

        rows = problem.training[:_CHECKED_ROWS]
        outputs = self._predictor.explained_outputs(self._predictor(rows), output)
        self._fixed_output = int(outputs[0])
        self._explainer.validate(rows)
        self.engine, spot = choose_engine(self._explainer, rows, outputs, self._runs)
        if spot and not spot.passed:
            warnings.warn(spot.findings()[0].message, RuntimeWarning, stacklevel=3)
        places = hypothesis.top_k or len(hypothesis.features)
        self.columns = [*(f"reason_{place + 1}" for place in range(places)), "margin"]
        # A place with no reason holds -1, which reads the gap at the end.
        self._names = pd.array([*hypothesis.features, None], dtype="string[python]")

    def __call__(self, rows: Any) -> pd.DataFrame:
        """A line per row, under the rows' own index. Places past a row's last reason are empty.

        `rows` is a DataFrame, an array, or one row as a Series or a dict.
        """
        frame = self._frame(pd.DataFrame([rows]) if isinstance(rows, Mapping) else rows)
        step = max(1, _BLOCK_CELLS // frame.shape[1])
        with self._turn:
            matrix = self._encode(frame)
            blocks = [self._reasons(matrix[at : at + step]) for at in range(0, len(matrix), step)]
        order, margins = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        cells = [*(self._names.take(place) for place in order.T), margins]
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(dict(zip(self.columns, cells, strict=True)), index=index, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reasoner, self._given

    def _frame(self, rows: Any) -> pd.DataFrame:
        """The features alone, in order. Rows that are already so skip the slower, general way."""
        features = self._encoding.features
        if not isinstance(rows, pd.DataFrame) or rows.empty or rows.columns.tolist() != features:
            rows = as_frame(rows, "rows", tuple(features))
        kinds = zip(self._encoding.columns, rows.dtypes, strict=True)
        if any(column.levels is None and dtype.kind not in "fiu" for column, dtype in kinds):
            return feature_frames(self._predictor.model, self._examples, rows)[1]
        return cast(pd.DataFrame, rows)

    def _encode(self, frame: pd.DataFrame) -> Floats:
        matrix, widened = self._encoding.admit(frame)
        if widened or not np.isfinite(matrix[:, self._complete]).all():
            # Training had no such values, so the model or the method may refuse them.
            check_round_trip(self._predictor, frame)
            self._explainer.validate(matrix)
        return matrix

    def _reasons(self, rows: Floats) -> tuple[Ints, Floats]:
        """(row, place) features, strongest first, and (row,) margins."""
        hypothesis, (outputs, predictions) = self._hypothesis, self._explained(rows)
        values, _ = repeat(self._explainer, self.engine, rows, outputs, self._runs)
        grouped = hypothesis.grouping.apply(values)
        shares = to_shares(grouped, hypothesis.options.sign, predictions)[:, 0]
        selected = select(shares, top_k=hypothesis.top_k, tau=hypothesis.tau).selected
        found, order = ranked(shares, selected), np.full((len(rows), len(self.columns) - 1), -1)
        order[:, : found.shape[1]] = found
        return order, margin(shares, selected)

    def _explained(self, rows: Floats) -> tuple[Ints, Floats]:
        """(row,): the explained outputs, and their values on the explainer's scale."""
        outputs = np.full(len(rows), self._fixed_output)
        predicted = self._output == "predicted" and self._predictor.model.classes is not None
        if self._margins is None or self._margins.scale != self._explainer.scale:
            outputs = self._predictor(rows).argmax(axis=1) if predicted else outputs
            return outputs, self._explainer.predictions(rows, outputs)
        # For one row, a call of the model can cost more than the whole explanation.
        margins = self._margins.by_output(rows)
        if predicted:
            outputs = margins.argmax(axis=1)
            level = (margins > margins.max(axis=1, keepdims=True) - _LEVEL).sum(axis=1) > 1
            if level.any():
                outputs[level] = self._predictor(rows[level]).argmax(axis=1)
        return outputs, margins[np.arange(len(rows)), outputs]


class _Settings(Options):
    seed: Whole = Field(ge=0)
    groups: dict[str, Names] = Field(default_factory=dict)


def reasoner(
    model: Any,
    training: Any,
    method: str,
    *,
    top_k: int = 4,
    sign: str = "absolute",
    groups: Mapping[str, Iterable[str]] | None = None,
    output: object = "predicted",
    categorical: list[str] | list[int] | None = None,
    seed: int = 0,
    **options: Any,
) -> Reasoner:
    """A picklable callable from rows to a DataFrame of `reason_1` to `reason_k` and `margin`.

    `top_k`, `sign` and `groups` select the reasons, as in `weigh`. The other arguments are those
    of `explain`. A fast engine is first held to the library on training rows.
    """
    if "vary" in options:
        raise InputError("vary is for audits. A reasoner explains rows as they are: remove it.")
    chosen = parse_method(method, options)
    settings = _Settings.parse({"seed": seed, "groups": groups}, "reasoner")
    selection = HypothesisOptions.parse({"top_k": top_k, "sign": sign}, "reasoner")
    problem, _ = prepare_problem(
        model, training, training, categorical, settings.seed, chosen, output
    )
    hypothesis = resolve(selection, problem.predictor.encoding.features, settings.groups)
    return Reasoner(problem, chosen, hypothesis, output)
