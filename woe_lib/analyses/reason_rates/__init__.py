"""Finds who gets which reason, and the reasons that stand in for a prohibited column."""

from woe_lib.analyses import Analysis
from woe_lib.column_types import FLAG, REAL, TEXT, columns_of

ANALYSIS = Analysis(
    link="Who gets which reason",
    columns=[
        *columns_of(TEXT, "explainer segment value reason"),
        *columns_of(REAL, "rate rest_rate p_value"),
        ("differs", FLAG),
    ],
)
