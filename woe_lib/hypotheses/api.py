"""Implements `weigh`, which weighs the evidence for one hypothesis from attributions in memory."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from woe_lib import limits
from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.hypotheses.block import weigh_block
from woe_lib.hypotheses.hypothesis import Hypothesis, check_explainer, resolve
from woe_lib.hypotheses.references import issued_reference, mean_reference
from woe_lib.hypotheses.shap_runs import from_shap
from woe_lib.hypotheses.untested import why_untested
from woe_lib.runs import Runs
from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.stats.verdicts import VERDICTS, Tally

BLOCK_CELLS = 2_000_000
# Past this, the sum of a run's attributions could overflow.
LARGEST = 1e300

_UNTESTED = {
    "itself": "The runs are compared with themselves",
    "same_refits": "The refits all came out the same",
    "other_refits": "The refits are not of this model",
}
_NEEDS_MORE = {
    "model": 'reference "model" needs the model and its training data. Pass the list of its most '
    "important features, or use `reference: model` in a spec with `woe audit`.",
    "explainer": "reference names an explainer, which only a spec can do. Pass that explainer's "
    "result from `woe_lib.explain` as `reference`.",
    "columns": "reference names columns of the audited data, which `weigh` does not have. Pass "
    '`{"columns": frame}`, with a line for each row, '
    "or use `reference: {columns: [...]}` in a spec with `woe audit`.",
}


def weigh(
    runs: Runs | ArrayLike,
    reference: str | Iterable[str | int] | Runs | Mapping[str, pd.DataFrame] = "mean",
    *,
    groups: Mapping[str, Iterable[str | int]] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Weighs the evidence that each row's runs select the reference set.

    runs: the result of `explain`, any (row, run, feature) array, or a list with a
        `shap.Explanation` of shape (row, feature) for each run.
    reference: "mean", "unvaried", a list of features by name or position, another explainer's
        `Runs` for the same rows, or `{"columns": frame}` with the reasons issued for each row.
    groups: names for sets of features that count as one.
    options: those of a hypothesis in a spec, such as `top_k`, `tau`, `match`, `sign` and `prior`.

    Returns a line per row, with `row_id` and the columns of the `evidence` view that follow it.
    `row_label` comes second, and holds the index of the DataFrame that was explained, if one was.
    `attrs["result"]` is "pass", "warn", "fail" or "skipped", for these rows and no others.
    """
    explained = runs if isinstance(runs, Runs) else from_shap(runs) or _from_array(runs)
    observed = _with_checked_values(explained, "runs")
    cells = _issued_cells(reference, explained)
    stated = reference if cells is None else {"columns": list(map(str, cells.columns))}
    hypothesis = _hypothesis(explained, stated, groups, options)
    _check_runs(explained, hypothesis)
    if isinstance(reference, Runs):
        _check_comparable(explained, reference)
        _check_runs(reference, hypothesis)
    elif hypothesis.kind in _NEEDS_MORE and cells is None:
        raise InputError(_NEEDS_MORE[hypothesis.kind])
    untested = why_untested(
        hypothesis,
        explained.varies,
        is_own_reference=_is_own_reference(explained, reference),
        refits=explained.idle_refits,
    )
    if untested == "no_vary":
        raise InputError(
            'reference is "unvaried", but nothing besides the seed varies in these runs. Call '
            '`explain` with `vary={"input": 0.02}`, or use the reference "mean".'
        )
    if untested:
        warnings.warn(f"{_UNTESTED[untested]}, so no row applies.", RuntimeWarning, stacklevel=2)

    def given(rows: slice) -> Ints | None:
        if isinstance(reference, Runs):
            return mean_reference(reference.values[rows], hypothesis, reference.predictions[rows])
        if cells is None:
            return None
        return issued_reference(cells.iloc[rows], list(map(str, cells.index[rows])), hypothesis)

    step = max(BLOCK_CELLS // observed.values[0].size, 1)
    blocks = [
        weigh_block(observed.take(rows), hypothesis, given(rows), tested=not untested).evidence
        for rows in (slice(start, start + step) for start in range(0, len(observed), step))
    ]
    frame = _frame(pa.concat_tables(blocks), explained.index)
    tally = Tally.of(pd.Index(VERDICTS).get_indexer(frame["verdict"]))
    frame.attrs["result"] = tally.status(hypothesis.tolerance, None)
    return frame


def _with_checked_values(runs: Runs, key: str) -> Runs:
    unvaried = runs.unvaried and _with_checked_values(runs.unvaried, f"{key}.unvaried")
    return replace(runs, values=_checked(runs.values, key), unvaried=unvaried, rows=None)


def _issued_cells(reference: object, runs: Runs) -> pd.DataFrame | None:
    """Returns the table of `{"columns": frame}`, with a line for each row in the runs' order."""
    if isinstance(reference, pd.DataFrame):
        raise InputError('reference is a DataFrame. Pass issued reasons as `{"columns": frame}`.')
    if not isinstance(reference, Mapping) or list(reference) != ["columns"]:
        return None
    if not isinstance(reference["columns"], pd.DataFrame | pd.Series):
        return None
    cells = pd.DataFrame(reference["columns"])
    if runs.index is not None and not cells.index.equals(runs.index):
        if cells.index.is_unique and runs.index.isin(cells.index).all():
            if cells.index.equals(pd.RangeIndex(len(runs))):
                raise InputError(
                    "reference.columns is numbered from 0, and the explained rows have those "
                    "numbers in another order, so a line could belong to either. If it follows "
                    "the rows, pass `frame.set_axis(runs.index)`, and else `frame.loc[runs.index]`."
                )
            return cells.loc[runs.index]
        if not cells.index.equals(pd.RangeIndex(len(cells))):
            raise InputError(
                "reference.columns has another index than the explained rows. Give it one line "
                "for each label in `runs.index`."
            )
    if len(cells) != len(runs):
        raise InputError(
            f"reference.columns has {len(cells):,} rows and runs has {len(runs):,}. "
            "Give it a line for each explained row."
        )
    return cells


def _is_own_reference(runs: Runs, reference: object) -> bool:
    """Returns whether the reference is these same runs, even from another call of `explain`."""
    if not isinstance(reference, Runs) or runs.options is None:
        return reference is runs
    return reference.options == runs.options and np.array_equal(reference.values, runs.values)


def _hypothesis(
    runs: Runs, reference: object, groups: object, options: dict[str, Any]
) -> Hypothesis:
    features = runs.features
    if isinstance(reference, Runs):
        reference = {"explainer": "reference"}
    elif isinstance(reference, str):
        if reference not in ("mean", "unvaried", "model"):
            raise InputError(
                f'reference is "{reference}". It must be "mean", "unvaried", a list of features '
                f'such as ["{features[0]}"], or the `Runs` of another explainer.'
            )
    elif not isinstance(reference, Mapping):
        reference = _names("reference", reference, features)
    if options.get("explainers") is not None:
        raise InputError("explainers chooses among a spec's explainers. Remove it.")
    if options.get("against") is not None:
        options = options | {"against": _names("against", options["against"], features)}
    if not isinstance(groups, Mapping | None):
        raise InputError("groups must be a dict from each group's name to a list of its features.")
    named = {
        str(name): _names(f"groups.{name}", members, features)
        for name, members in (groups or {}).items()
    }
    stated = HypothesisOptions.parse({"reference": reference, **options}, "weigh")
    return resolve(stated, features, named, made_from=runs.made_from)


def _names(key: str, given: object, features: list[str]) -> list[str]:
    """Features given by name or by position, as names."""
    names = []
    for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(item, str):
            names.append(str(item))
            continue
        if isinstance(item, bool) or not isinstance(item, Integral):
            raise InputError(f"{key} holds {item!r:.80}. Give features by name or by position.")
        if not 0 <= int(item) < len(features):
            raise InputError(
                f"{key} holds {item}, but positions run from 0 to {len(features) - 1}. "
                "Give one of those, or a feature's name as text."
            )
        name = features[int(item)]
        if name != str(item) and str(item) in features:
            raise InputError(
                f'{key} holds {item}, which is the position of "{name}" and the name of another '
                "feature. Give the name as text."
            )
        names.append(name)
    return names


def _from_array(given: object) -> Runs:
    values = _checked(given, "runs")
    rows, runs, width = values.shape
    return Runs(
        values=values,
        features=[str(position) for position in range(width)],
        seeds=list(range(runs)),
        class_labels=[None] * rows,
        predictions=np.full(rows, np.nan),
        scale="unknown",
        deterministic=np.zeros(rows, dtype=np.bool_),
    )


def _checked(given: Any, key: str) -> Floats:
    wanted = f"{key} must be the result of `explain`, or a (row, run, feature) array of numbers."
    try:
        values = np.asarray(given).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if values.ndim != 3 or values.size == 0:
        hint = " For one row's runs, pass `array[None]`." if values.ndim == 2 else ""
        raise InputError(f"{wanted} Its shape is {values.shape}.{hint}")
    if values.shape[1] > limits.RUNS or values.shape[2] > limits.FEATURES:
        raise InputError(
            f"{key} has shape {values.shape}, past the limit of {limits.RUNS:,} runs or "
            f"{limits.FEATURES:,} features. Check that its axes are (row, run, feature)."
        )
    if not -LARGEST < values.min() <= values.max() < LARGEST:
        row, run, feature = np.argwhere(~(np.abs(values) < LARGEST))[0]
        raise InputError(
            f"{key} holds {values[row, run, feature]} at row {row}, run {run}, feature {feature}. "
            f"Every attribution must be a finite number, under {LARGEST:g} in size."
        )
    return values


def _check_runs(runs: Runs, hypothesis: Hypothesis) -> None:
    classes = set(runs.class_labels) - {None}
    check_explainer(
        hypothesis, slopes=runs.slopes, fixed_output=len(classes) == 1, classifier=bool(classes)
    )


def _check_comparable(runs: Runs, other: Runs) -> None:
    _checked(other.values, "reference")
    if other.features != runs.features:
        raise InputError(
            "reference has other features than runs. Explain the same columns in both."
        )
    if len(other.values) != len(runs.values):
        raise InputError(
            f"reference has {len(other.values):,} rows and runs has {len(runs.values):,}. "
            "Explain the same rows in both."
        )
    for row, (own, theirs) in enumerate(zip(runs.class_labels, other.class_labels, strict=True)):
        if own is not None and theirs is not None and own != theirs:
            raise InputError(
                f'reference explains class "{theirs}" for row {row}, and runs explains "{own}". '
                "Give both the same `output`."
            )


def _frame(evidence: pa.Table, index: pd.Index | None) -> pd.DataFrame:
    # pandas would hold each list as an array, which `==` cannot compare with a list.
    nested = [field.name for field in evidence.schema if pa.types.is_list(field.type)]
    frame = evidence.drop_columns(nested).to_pandas()
    for name in nested:
        frame[name] = pd.Series(evidence[name].to_pylist(), dtype=object)
    frame["row_id"] = frame.index.astype(str)
    frame = frame[["row_id", *evidence.column_names]]
    if index is not None:
        frame.insert(1, "row_label", index.to_flat_index())
    return frame
