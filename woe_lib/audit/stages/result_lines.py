"""Builds the lines of the result tables from the aggregated rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.data import Data
from woe_lib.data.columns.projection import principal_plane
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.summary import Sample, Summary, summarise
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.verdicts import SUPPORTED
from woe_lib.store.schemas import Line, table_in_schema


def terms(hypothesis: Hypothesis) -> Line:
    """Returns the columns of `verdicts` that state a hypothesis and its thresholds."""
    return {
        "statement": hypothesis.describe(),
        "match": hypothesis.options.match,
        "gate": hypothesis.gate,
        "min_agreement": hypothesis.min_agreement,
        "tolerance": hypothesis.tolerance,
        "confidence": hypothesis.confidence,
    }


def counts(summary: Summary) -> Line:
    """Returns the columns of `verdicts` and `segments` that summarise a result."""
    copied = [
        "status",
        "plus_infinite",
        "minus_infinite",
        "agreement",
        "agreement_low",
        "agreement_high",
        "short_low",
        "short_high",
    ]
    return {
        "row_count": summary.rows,
        **summary.verdicts,
        **{k: getattr(summary, k) for k in copied},
    }


def by_segment(
    segments: pd.DataFrame,
    evidence: pa.Table,
    matched: Bools,
    hypothesis: Hypothesis,
    sample: Sample,
) -> Iterator[Line]:
    """Yields a line of `segments` for each value of each segment column."""
    for segment, labels in segments.items():
        for value, group in labels.groupby(labels, dropna=False):
            rows = group.index.to_numpy()
            summary = summarise(evidence.take(rows), matched[rows], hypothesis, sample)
            yield {"segment": segment, "value": value} | counts(summary)


def by_feature(features: Sequence[str], **measures: Floats) -> Iterator[Line]:
    """Yields a line for each feature, with its value of each measure."""
    for at, feature in enumerate(features):
        yield {"feature": feature} | {name: values[at] for name, values in measures.items()}


def forecast(
    by_row: Floats, samples: int, summary: Summary, hypothesis: Hypothesis
) -> Iterator[Line]:
    """Yields a line of `forecast` for each multiple of the samples that can be forecast.

    `by_row` is (row, 2, factor): the forecast agreement, and the forecast verdict's index.
    """
    applies = by_row[~np.isnan(by_row[:, 0, 0])]
    for at, factor in enumerate(FACTORS if len(applies) else ()):
        # Runs that cannot vary show nothing of the noise that fewer samples would bring, and
        # permutation SHAP does not run on two samples a column.
        too_few = samples * factor < 2 * len(hypothesis.grouping.columns) + 1
        if factor < 1 and (summary.deterministic or too_few):
            continue
        yield {
            "factor": factor,
            "samples": round(samples * factor),
            "row_count": len(applies),
            "agreement": applies[:, 0, at].mean(),
            "supported_share": (applies[:, 1, at] == SUPPORTED).mean(),
        }


def audited_rows(data: Data, segments: pd.DataFrame) -> pa.Table:
    """Returns the table `audited_rows`: each row's id, segments and two principal components."""
    row_ids, plane = data.row_ids(), principal_plane(data.frame("rows"))
    rows, names = len(row_ids), list(segments.columns)
    labels = pa.MapArray.from_arrays(
        np.arange(rows + 1, dtype=np.int32) * len(names),
        pa.array(names * rows, pa.string()),
        pa.array(segments.to_numpy(dtype=object).ravel(), pa.string(), from_pandas=True),
    )
    columns = {"segments": labels, "pca_1": plane[:, 0], "pca_2": plane[:, 1]}
    return table_in_schema("audited_rows", {"row_id": row_ids.tolist(), **columns}, rows)
