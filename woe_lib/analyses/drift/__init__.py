"""Tests whether each feature's share of the explanations has moved since an earlier audit."""

from woe_lib.analyses import Analysis
from woe_lib.column_types import FLAG, NAMES, REAL, TEXT, WHOLE, columns_of

ANALYSIS = Analysis(
    link="Drift",
    columns=[
        *columns_of(TEXT, "baseline_id explainer feature"),
        *columns_of(REAL, "baseline_share share distance p_value"),
        *columns_of(FLAG, "stuck drifted"),
        ("hypothesis", TEXT),
        *columns_of(REAL, "baseline_frequency frequency baseline_agreement agreement"),
        *columns_of(REAL, "sets_changed ndcg"),
        ("changed", NAMES),
        *columns_of(WHOLE, "baseline_row_count row_count"),
        *columns_of(REAL, "baseline_signed_share signed_share model_distance data_distance"),
        ("moved_by", TEXT),
    ],
)
