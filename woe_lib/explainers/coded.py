"""Reads the lender's sheet of reason codes for a reasoner."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from woe_lib.hypotheses.codes import ReasonCode


def codes_for(
    sheet: Any, training: pd.DataFrame, groups: Mapping[str, Sequence[str]], raw: Collection[str]
) -> tuple[list[ReasonCode], dict[str, list[str]]]:
    """Returns the codes of a sheet, given as a DataFrame or a path, and the groups they make."""
    from woe_lib.data.read.sources import read_source
    from woe_lib.data.read.table import Hints
    from woe_lib.data.reason_codes import CODE_COLUMNS, read_codes, with_code_groups

    with TemporaryDirectory() as scratch:
        if isinstance(sheet, pd.DataFrame):
            sheet.astype("string").to_csv(path := Path(scratch, "reasons.csv"), index=False)
            sheet = path
        table = read_source(os.fspath(sheet), Path(), Hints(names=CODE_COLUMNS), Path(scratch))
    codes = read_codes(table, training, groups, raw)
    return codes, with_code_groups(groups, codes, [*training.columns])
