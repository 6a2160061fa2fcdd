"""Tests whether taking a row's reasons away moves the output more than taking other features."""

from woe_lib.analyses import Analysis
from woe_lib.column_types import FLAG, REAL, TEXT, columns_of

ANALYSIS = Analysis(
    link="Deletion",
    columns=[
        *columns_of(TEXT, "explainer hypothesis row_id"),
        *columns_of(REAL, "effect random_effect best_effect"),
        *columns_of(FLAG, "exhaustive matters reverses"),
    ],
)
