"""Lists the people whose letters have a fault, with what each should have been told."""

from woe_lib.analyses import Analysis
from woe_lib.column_types import NAMES, TEXT, columns_of

ANALYSIS = Analysis(
    link="Letters",
    columns=[*columns_of(TEXT, "row_id fault reason"), *columns_of(NAMES, "told should_be_told")],
)
