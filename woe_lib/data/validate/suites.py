"""Checks the audit data against a suite derived from the training data, and the user's suite."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.checks import data as report
from woe_lib.checks.check import Check
from woe_lib.data.columns import kinds
from woe_lib.data.numbers import bounded
from woe_lib.data.validate.expectations import build_expectation, validate
from woe_lib.errors import InputError
from woe_lib.names import Matcher
from woe_lib.text import outward
from woe_lib.text_files import read_text

# The time for each expectation grows with the suite's length and the frame's width.
_SUITE_LENGTH = 40


@dataclass(frozen=True)
class _Expected:
    """An expectation on one column, which at most `allowed` rows may break."""

    code: str
    kind: str
    arguments: dict[str, Any]
    allowed: int = 0


def check_against_training(
    training: pd.DataFrame, audit: pd.DataFrame, categorical: Collection[str]
) -> list[Check]:
    """Returns a check for each comparison of two tables with the same columns and types."""
    audit = pd.DataFrame({n: bounded(audit[n], training[n]) for n in training}, copy=False)
    training = pd.DataFrame({n: bounded(training[n]) for n in training}, copy=False)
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
            breaches[check.code].setdefault(name, _breach(training[name], check, result.result))
    return [
        report.DataComparison(
            code, [*breaches[code].values()] if code in breaches else None, len(audit)
        )
        for code in report.COMPARISONS
    ]


def _breach(training: pd.Series, check: _Expected, result: dict[str, Any]) -> report.Breach:
    ranged = check.code == "out_of_range"
    return report.Breach(
        column=str(training.name),
        count=result.get("unexpected_count", 0),
        allowed=check.allowed,
        examples=_examples(result),
        distinct=int(training.nunique()),
        gaps=float(training.isna().mean()),
        span=outward(float(training.min()), float(training.max())) if ranged else None,
    )


def _examples(result: dict[str, Any]) -> list[str]:
    return [*dict.fromkeys(map(str, result.get("partial_unexpected_list", [])))][:3]


def _run(checks: list[tuple[str, _Expected]], audit: pd.DataFrame) -> list[Any]:
    # Great Expectations gives some column names a meaning, so it gets none of the user's.
    alias = {name: f"c{j}" for j, (name, _) in enumerate(checks)}
    suite = [
        build_expectation(c.kind, {"column": alias[name], **c.arguments}) for name, c in checks
    ]
    return validate(audit[list(alias)].rename(columns=alias), suite)


def _checks(
    training: pd.Series, audit: pd.Series, declared: bool, risk: float
) -> Iterator[_Expected]:
    def mostly(allowed: int, of: int) -> float:
        # Half a row of slack keeps rounding from deciding a tie.
        return max(0.0, 1 - (allowed + 0.5) / of)

    counts = training.value_counts()
    counts = counts[counts > 0]
    seen, present = int(counts.sum()), int(audit.count())

    allowed = report.allowed_gaps(len(training) - seen, len(training), len(audit), risk)
    gaps = {"mostly": mostly(allowed, len(audit))}
    yield _Expected("missing_values_jump", "expect_column_values_to_not_be_null", gaps, allowed)
    if not (seen and present):
        return
    if (counts.iloc[0] / seen) ** present < risk:
        kind = "expect_column_unique_value_count_to_be_between"
        yield _Expected("constant_column", kind, {"min_value": 2})
    if is_numeric_dtype(training) and len(counts) > 2 and not declared:
        low, high = float(training.min()), float(training.max())
        margin = report.FAR_OUTSIDE * (high - low)
        for by, allowed in ((0, report.by_chance(1, seen, present, risk)), (margin, 0)):
            bounds = {"min_value": low - by, "max_value": high + by}
            bounds["mostly"] = mostly(allowed, present)
            yield _Expected("out_of_range", "expect_column_values_to_be_between", bounds, allowed)
    elif not (kinds.is_date(training) or kinds.is_free_text(training)):
        allowed = report.allowed_unseen(counts, present, risk)
        known = {"value_set": counts.index.tolist(), "mostly": mostly(allowed, present)}
        yield _Expected("unseen_categories", "expect_column_values_to_be_in_set", known, allowed)


def check_user_suite(path: Path, audit: pd.DataFrame) -> list[Check]:
    """Runs the user's suite at `path` on the audit data, and returns the outcome as a check."""
    columns = Matcher(audit.columns)
    entries, parameters = _entries(path)
    suite = [
        _expectation(entry, columns, parameters, f"{path.name}: expectation {number}")
        for number, entry in enumerate(entries, 1)
    ]
    unmet = [
        _unmet(expectation.configuration, result.result, _error(result))
        for expectation, result in zip(suite, validate(audit, suite), strict=True)
        if not result.success
    ]
    return [report.UserExpectations(path.name, len(suite), unmet)]


def _unmet(expectation: Any, result: dict[str, Any], error: str | None) -> report.Unmet:
    return report.Unmet(
        kind=expectation.type,
        arguments={k: repr(v)[:80] for k, v in expectation.kwargs.items() if v is not None},
        critical=expectation.severity == "critical",
        error=error,
        rows=result.get("unexpected_count"),
        examples=_examples(result),
        observed=str(result["observed_value"])[:200] if "observed_value" in result else None,
    )


def _entries(path: Path) -> tuple[list[Any], dict[str, Any]]:
    """Returns the suite's expectations, and the values of their parameters."""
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
    parameters = suite.get("suite_parameters")
    return entries, parameters if isinstance(parameters, dict) else {}


def _expectation(entry: Any, columns: Matcher, parameters: dict[str, Any], place: str) -> Any:
    kind = entry.get("type", entry.get("expectation_type")) if isinstance(entry, dict) else None
    if not isinstance(kind, str) or not isinstance(entry.get("kwargs"), dict):
        raise InputError(f'{place} needs a "type" and "kwargs". Add them.')
    arguments = dict(entry["kwargs"])
    for key, value in arguments.items():
        if isinstance(value, dict) and "$PARAMETER" in value:
            if (name := str(value["$PARAMETER"])) not in parameters:
                raise InputError(
                    f'{place} takes {key} from the $PARAMETER "{name}", which has no value. '
                    'Write the value there, or give it in the file\'s "suite_parameters".'
                )
            arguments[key] = parameters[name]
    for key in ("column", "column_A", "column_B"):
        if isinstance(arguments.get(key), str):
            arguments[key] = columns.find(arguments[key]) or arguments[key]
    try:
        return build_expectation(kind, arguments, entry.get("severity", "critical"))
    except Exception as error:  # Great Expectations has no one class for a bad configuration.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f'{place}, "{kind}", is not valid: {reason}. Check its spelling and arguments.'
        ) from error


def _error(result: Any) -> str | None:
    """Returns why an expectation could not be evaluated, or None. It may be given per metric."""
    info = result.exception_info or {}
    for part in [info] if "raised_exception" in info else info.values():
        if part["raised_exception"]:
            return str(part["exception_message"])
    return None
