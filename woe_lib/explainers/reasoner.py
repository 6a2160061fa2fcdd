"""Implements `woe_lib.reasoner`, which gives reasons from an explainer that is prepared once."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any, cast

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks
from pydantic import Field

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.check import RowCheck, add_up, warn_of
from woe_lib.checks.codes import UncodedReasons
from woe_lib.errors import InputError
from woe_lib.explainers.approved import approved_medians
from woe_lib.explainers.base import Problem
from woe_lib.explainers.coded import codes_for
from woe_lib.explainers.frames import as_frame, feature_frames
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.open_encoding import OpenEncoding
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.run import plan_runs
from woe_lib.explainers.setup import parse_method, prepare_problem
from woe_lib.hypotheses.codes import NEEDS_A_SIGN, Codebook, ReasonCode
from woe_lib.hypotheses.hypothesis import Hypothesis, check_explainer, resolve
from woe_lib.models.checks import check_round_trip
from woe_lib.models.predictor import Predictor
from woe_lib.run_array import RunArray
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

    Calls are serialised by a lock. A pickle holds the model and the training rows, and is prepared
    and checked anew where it is loaded.

    engine: the one that passed the spot check, or "stock".
    checks: those on the method and its engine. Checks on rows are made in each call.
    columns: those of every result. With `tau` there is a reason column for each feature.
    """

    def __init__(
        self,
        problem: Problem,
        options: MethodOptions,
        hypothesis: Hypothesis,
        output: object = "predicted",
        codes: Sequence[ReasonCode] = (),
    ) -> None:
        self._given = (replace(problem), options, hypothesis, output, codes)
        self._codebook = None
        if codes:
            medians = approved_medians(problem, output)
            self._codebook = Codebook([*codes], hypothesis.grouping.groups(), medians)
        self._hypothesis, self._output = hypothesis, output
        self._examples = problem.training_frame.head(1)
        self._encoding = OpenEncoding(problem.predictor.encoding, problem.training_frame)
        self._predictor = Predictor(problem.predictor.model, self._encoding)
        problem = replace(problem, predictor=self._predictor)
        self._features_of = problem.features_of
        explainer, self._margins = build_explainer(problem, options), Margins.read(problem)
        self._complete = np.isfinite(problem.training).all(axis=0)
        self._runs, self._turn = plan_runs(options, problem.seed, [0]), threading.Lock()
        check_explainer(
            hypothesis,
            slopes=explainer.slopes,
            fixed_output=output != "predicted",
            classifier=self._predictor.model.classes is not None,
        )

        rows = problem.training[:_CHECKED_ROWS]
        outputs = self._predictor.explained_outputs(self._predictor(rows), output)
        self._fixed_output = int(outputs[0])
        self._prepared = PreparedExplainer.prepare(explainer, rows, outputs, self._runs)
        self.engine = self._prepared.engine
        # This refuses a model whose structure the method has misread.
        explainer.predictions(rows, outputs)
        self.checks = self._prepared.method_checks()
        places = hypothesis.top_k or len(hypothesis.features)
        self.columns = [*(f"reason_{place + 1}" for place in range(places)), "margin"]
        # A place with no reason holds -1, which reads the gap at the end.
        self._names = pd.array([*hypothesis.features, None], dtype="string[python]")
        self._header, self._features = pd.Index(self.columns), self._encoding.features

    def __call__(self, rows: Any) -> pd.DataFrame:
        """Returns a line per row, under the rows' own index. Unused places for reasons are empty.

        `rows` is a DataFrame, an array, or one row as a Series or a dict. What a guard finds in
        these rows is a RuntimeWarning.
        """
        reasons, checks = self.reasons_and_checks(rows)
        warn_of(checks, stacklevel=2)
        return reasons

    def reasons_and_checks(self, rows: Any) -> tuple[pd.DataFrame, list[RowCheck]]:
        """Returns the same reasons as a call, with the checks on these rows instead of warnings."""
        with self._turn:
            orders, margins, checks = zip(*starmap(self._reasons, self._blocks(rows)), strict=True)
        order = np.concatenate(orders)
        named, size = self._names[order.T.ravel()], len(order)
        places = (named[at : at + size] for at in range(0, len(named), size))
        cells = [*places, np.concatenate(margins)[None]]
        index = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(order))
        # For one row, pandas' usual constructor takes about as long as the explanation.
        blocks = [(column, np.array([j])) for j, column in enumerate(cells)]
        reasons = create_dataframe_from_blocks(blocks, index.view(), self._header.view())
        if self._codebook is None:
            return reasons, add_up(checks)
        reasons = self._codebook.added_to(reasons, self._features_of(self._frame(rows)))
        names, codes = (reasons.filter(like=each).to_numpy() for each in ("reason_", "code_"))
        uncoded = Counter(names[pd.notna(names) & pd.isna(codes)].tolist())
        return reasons, [*add_up(checks), UncodedReasons(dict(uncoded), len(reasons))]

    def attributions(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        """Returns the attributions behind the reasons, as (row, column), and the predictions."""
        with self._turn:
            blocks = [runs for _, _, runs in self._blocks(frame)]
        values = np.concatenate([each.values[:, 0] for each in blocks])
        return values, np.concatenate([each.predictions for each in blocks])

    def __reduce__(self) -> tuple[Any, ...]:
        return _warned, self._given

    def _frame(self, rows: Any) -> pd.DataFrame:
        """Returns only the features, in order. Rows that are already so skip the slow path."""
        features, rows = self._features, pd.DataFrame([rows]) if isinstance(rows, Mapping) else rows
        if not isinstance(rows, pd.DataFrame) or rows.empty or rows.columns.tolist() != features:
            rows = as_frame(rows, "rows", tuple(features))
        kinds = zip(self._encoding.columns, rows.dtypes, strict=True)
        if any(column.levels is None and dtype.kind not in "fiu" for column, dtype in kinds):
            return feature_frames(self._predictor.model, self._examples, rows)[1]
        return cast(pd.DataFrame, rows)

    def _encode(self, rows: Any) -> tuple[Floats, bool]:
        """Returns the encoded rows, and whether they hold a kind of value that training lacked."""
        cells = _one_row(rows, self._features)
        row = None if cells is None else self._encoding.admit_cells(cells)
        if row is not None and np.isfinite(row[0, self._complete]).all():
            return row, False
        frame = self._frame(rows)
        matrix, widened = self._encoding.admit(frame)
        unfamiliar = widened or not np.isfinite(matrix[:, self._complete]).all()
        if unfamiliar:
            check_round_trip(self._predictor, frame)
            self._prepared.explainer.validate(matrix)
        return matrix, bool(unfamiliar)

    def _blocks(self, given: Any) -> Iterator[tuple[Floats, Ints, RunArray]]:
        """Yields each block of the encoded rows, with their explained outputs and their run."""
        matrix, unfamiliar = self._encode(given)
        step = max(1, _BLOCK_CELLS // matrix.shape[1])
        for rows in (matrix[at : at + step] for at in range(0, len(matrix), step)):
            outputs, predictions = self._explained(rows)
            known = None if unfamiliar else predictions
            yield (
                rows,
                outputs,
                self._prepared.explain(rows, outputs, self._runs, predictions=known),
            )

    def _reasons(
        self, rows: Floats, outputs: Ints, runs: RunArray
    ) -> tuple[Ints, Floats, list[RowCheck]]:
        """Returns the features as (row, place) with the strongest first, the margins and checks."""
        hypothesis = self._hypothesis
        grouped = hypothesis.grouping.apply(runs.values)
        shares = to_shares(grouped, hypothesis.options.sign, runs.predictions)[:, 0]
        selected = select(shares, top_k=hypothesis.top_k, tau=hypothesis.tau).selected
        found, order = ranked(shares, selected), np.full((len(rows), len(self.columns) - 1), -1)
        order[:, : found.shape[1]] = found
        return order, margin(shares, selected), self._prepared.row_checks(rows, outputs)

    def _explained(self, rows: Floats) -> tuple[Ints, Floats | None]:
        """Returns each row's explained output, and its value if the model need not be called."""
        outputs = np.full(len(rows), self._fixed_output)
        predicted = self._output == "predicted" and self._predictor.model.classes is not None
        read = self._margins is not None and self._margins.scale == self._prepared.explainer.scale
        if self._margins is None or not read or (predicted and self._predictor.model.threshold):
            if predicted:
                outputs = self._predictor.explained_outputs(self._predictor(rows), "predicted")
            return outputs, None
        # For one row, a call of the model can cost more than the whole explanation.
        margins = self._margins.by_output(rows)
        if predicted:
            outputs = margins.argmax(axis=1)
            level = (margins > margins.max(axis=1, keepdims=True) - _LEVEL).sum(axis=1) > 1
            if level.any():
                outputs[level] = self._predictor(rows[level]).argmax(axis=1)
        return outputs, margins[np.arange(len(rows)), outputs]


def _one_row(rows: Any, features: list[str]) -> list[Any] | None:
    """Returns the features' cells if `rows` is plainly one row of them, and otherwise None."""
    if type(rows) is np.ndarray and rows.shape in ((len(features),), (1, len(features))):
        return list(rows.ravel())
    if isinstance(rows, pd.DataFrame) and len(rows) == 1 and rows.columns.tolist() == features:
        return list(rows.to_numpy(dtype=object)[0])
    if isinstance(rows, pd.Series) and rows.index.tolist() == features:
        return list(rows)
    if isinstance(rows, Mapping) and all(name in rows for name in features):
        return [rows[name] for name in features]
    return None


class _Settings(Options):
    seed: Whole = Field(ge=0)
    groups: dict[str, Names] = Field(default_factory=dict)


def reasoner(
    model: Any,
    training: Any,
    method: str,
    *,
    top_k: int = 4,
    sign: str | None = None,
    groups: Mapping[str, Iterable[str]] | None = None,
    output: object = "predicted",
    categorical: list[str] | list[int] | None = None,
    seed: int = 0,
    reasons: Any = None,
    features_from: str | None = None,
    **options: Any,
) -> Reasoner:
    """Returns a picklable callable that gives rows `reason_1` to `reason_k` and `margin`.

    `top_k`, `sign` and `groups` select the reasons, as in `weigh`. The other arguments are those
    of `explain`. A fast engine is first compared with the library on training rows. `reasons` is
    a sheet of reason codes, as a DataFrame or a path, which adds `code_1`, `wording_1` and so on.
    With it `sign` must be given. Otherwise that is "absolute".
    """
    if "vary" in options:
        raise InputError("vary is for audits. A reasoner explains rows as they are: remove it.")
    if reasons is not None and sign is None:
        raise InputError(f"reasons {NEEDS_A_SIGN}")
    chosen = parse_method(method, options)
    settings = _Settings.parse({"seed": seed, "groups": groups}, "reasoner")
    selection = HypothesisOptions.parse({"top_k": top_k, "sign": sign or "absolute"}, "reasoner")
    problem, _ = prepare_problem(
        model, training, training, categorical, settings.seed, chosen, output, features_from
    )
    codes, joined = list[ReasonCode](), settings.groups
    if reasons is not None:
        codes, joined = codes_for(
            reasons, problem.explained.training_frame, joined, problem.training_frame.columns
        )
    hypothesis = resolve(selection, problem.features, joined)
    return _warned(problem, chosen, hypothesis, output, codes)


def _warned(*arguments: Any) -> Reasoner:
    """Returns a reasoner, after warning of anything that its checks found."""
    prepared = Reasoner(*arguments)
    warn_of(prepared.checks, stacklevel=3)
    return prepared
