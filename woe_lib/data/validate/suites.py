"""The suite that is derived from the training data, and the user's own."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.errors import InputError
from woe_lib.findings import data as report
from woe_lib.findings.finding import Finding
from woe_lib.tables import kinds
from woe_lib.tables.expectations import build, validate
from woe_lib.tables.names import Matcher
from woe_lib.tables.text import read_text

# The time for each expectation grows with the suite's length and the frame's width.
_SUITE_LENGTH = 40


@dataclass(frozen=True)
class _Check:
    """An expectation on one column, which at most `allowed` rows may break."""

    code: str
    kind: str
    arguments: dict[str, Any]
    allowed: int = 0


def check_against_training(
    training: pd.DataFrame, audit: pd.DataFrame, categorical: Collection[str]
) -> list[Finding]:
    """One finding for each check, on tables that have the same columns and types."""
    risk = report.FALSE_ALARMS / training.shape[1]
    checks = [
        (str(name), check)
        for name, values in training.items()
        for check in _checks(values, audit[name], name in categorical, risk)
    ]
    results = [
        result
        for start in range(0, len(checks), _SUITE_LENGTH)
        for result in _run(checks[start : start + _SUITE_LENGTH], audit)
    ]
    breaches: dict[str, dict[str, report.Breach]] = {check.code: {} for _, check in checks}
    for (name, check), result in zip(checks, results, strict=True):
        if error := _error(result):
            raise RuntimeError(f'Great Expectations could not check "{name}": {error}')
        if not result.success:
            breach = report.Breach(
                name,
                result.result.get("unexpected_count", 0),
                check.allowed,
                result.result.get("partial_unexpected_list", []),
                training[name],
            )
            breaches[check.code].setdefault(name, breach)
    return [
        report.comparison(code, [*breaches[code].values()], len(audit))
        if code in breaches
        else report.not_compared(code)
        for code in report.COMPARISONS
    ]


def _run(checks: list[tuple[str, _Check]], audit: pd.DataFrame) -> list[Any]:
    # Great Expectations gives some column names a meaning, so it gets none of the user's.
    alias = {name: f"c{j}" for j, (name, _) in enumerate(checks)}
    suite = [build(c.kind, {"column": alias[name], **c.arguments}) for name, c in checks]
    return validate(audit[list(alias)].rename(columns=alias), suite)


def _checks(training: pd.Series, audit: pd.Series, declared: bool, risk: float) -> Iterator[_Check]:
    def mostly(allowed: int, of: int) -> float:
        # Half a row of slack keeps rounding from deciding a tie.
        return max(0.0, 1 - (allowed + 0.5) / of)

    counts = training.value_counts()
    counts = counts[counts > 0]
    seen, present = int(counts.sum()), int(audit.count())

    allowed = report.allowed_gaps(len(training) - seen, len(training), len(audit), risk)
    gaps = {"mostly": mostly(allowed, len(audit))}
    yield _Check("missing_values_jump", "expect_column_values_to_not_be_null", gaps, allowed)
    if not (seen and present):
        return
    if (counts.iloc[0] / seen) ** present < risk:
        kind = "expect_column_unique_value_count_to_be_between"
        yield _Check("constant_column", kind, {"min_value": 2})
    if is_numeric_dtype(training) and len(counts) > 2 and not declared:
        low, high = float(training.min()), float(training.max())
        margin = report.FAR_OUTSIDE * (high - low)
        for by, allowed in ((0, report.by_chance(1, seen, present, risk)), (margin, 0)):
            bounds = {"min_value": low - by, "max_value": high + by}
            bounds["mostly"] = mostly(allowed, present)
            yield _Check("out_of_range", "expect_column_values_to_be_between", bounds, allowed)
    elif not (kinds.is_date(training) or kinds.is_free_text(training)):
        allowed = report.allowed_unseen(counts, present, risk)
        known = {"value_set": counts.index.tolist(), "mostly": mostly(allowed, present)}
        yield _Check("unseen_categories", "expect_column_values_to_be_in_set", known, allowed)


def check_user_suite(path: Path, audit: pd.DataFrame) -> list[Finding]:
    """A finding for each expectation that the audit table does not meet, or one pass."""
    columns = Matcher(audit.columns)
    suite = [
        _expectation(entry, columns, f"{path.name}: expectation {number}")
        for number, entry in enumerate(_entries(path), 1)
    ]
    findings = [
        report.unmet(path.name, expectation.configuration, result.result, _error(result))
        for expectation, result in zip(suite, validate(audit, suite), strict=True)
        if not result.success
    ]
    return findings or [report.all_met(path.name, len(suite))]


def _entries(path: Path) -> list[Any]:
    if not path.is_file():
        raise InputError(f"data.expectations names {path}, which does not exist. Check the path.")
    fix = "Save a Great Expectations suite there, as suite.to_json_dict() gives it."
    try:
        suite = json.loads(read_text(path, path.name))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not JSON: {error}. {fix}") from error
    entries = suite.get("expectations") if isinstance(suite, dict) else None
    if not entries or not isinstance(entries, list):
        raise InputError(f'{path.name} has no list of "expectations". {fix}')
    return entries


def _expectation(entry: Any, columns: Matcher, place: str) -> Any:
    kind = entry.get("type", entry.get("expectation_type")) if isinstance(entry, dict) else None
    if not isinstance(kind, str) or not isinstance(entry.get("kwargs"), dict):
        raise InputError(f'{place} needs a "type" and "kwargs". Add them.')
    arguments = dict(entry["kwargs"])
    for key in ("column", "column_A", "column_B"):
        if isinstance(arguments.get(key), str):
            arguments[key] = columns.find(arguments[key]) or arguments[key]
    try:
        return build(kind, arguments, entry.get("severity", "critical"))
    except Exception as error:  # Great Expectations has no one class for a bad configuration.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f'{place}, "{kind}", is not valid: {reason}. Check its spelling and arguments.'
        ) from error


def _error(result: Any) -> str | None:
    """Why an expectation could not be evaluated. The reason is given whole or for each metric."""
    info = result.exception_info or {}
    for part in [info] if "raised_exception" in info else info.values():
        if part["raised_exception"]:
            return str(part["exception_message"])
    return None
