"""Lists the analyses that run once an audit's runs have been weighed. Each is one folder:

    __init__.py    `ANALYSIS`, which declares its table and its link in the report
    run.py         `run(runner, audit)`, which returns a list of `AnalysisResult`
    findings.py    its checks, with their codes and wording
    view.sql       the view of its table, which has the folder's name
    section.sql    the query whose lines section.html gets, under the folder's name
    section.html   its section of the report, shown if the query has any line

The store and the report read this module, so an `__init__.py` here imports nothing of theirs.
"""

from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from types import ModuleType

from woe_lib.column_types import Column

# They run, and appear in the report, in this order.
NAMES = (
    "wrong_reasons",
    "reason_rates",
    "regions",
    "deletion",
    "drift",
)


@dataclass(frozen=True)
class Analysis:
    """Describes an analysis to the store and the report.

    link: the text of the link to its section.
    columns: the columns of its table, after `audit_id`.
    """

    link: str
    columns: list[Column]


def analyses() -> dict[str, Analysis]:
    """Returns every analysis, by name."""
    return {name: import_module(f"{__name__}.{name}").ANALYSIS for name in NAMES}


def analysis_module(name: str, module: str) -> ModuleType:
    """Imports the `run` or `findings` module of an analysis."""
    return import_module(f"{__name__}.{name}.{module}")


def analysis_file(name: str, file: str) -> str:
    """Returns the text of a file in the folder of an analysis."""
    return (files(__name__) / name / file).read_text("utf-8")
