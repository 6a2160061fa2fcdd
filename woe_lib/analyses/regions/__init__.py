"""Finds the groups of rows for which the reasons fail more often than for the rest."""

from woe_lib.analyses import Analysis
from woe_lib.column_types import REAL, TEXT, WHOLE, columns_of

ANALYSIS = Analysis(
    link="Weak groups",
    columns=[
        *columns_of(TEXT, "explainer hypothesis rule"),
        ("row_count", WHOLE),
        *columns_of(REAL, "short_share short_low short_high rest_share p_value"),
        *columns_of(TEXT, "segment sentence"),
    ],
)
