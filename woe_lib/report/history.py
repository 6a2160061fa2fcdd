"""An audit beside the earlier ones of its name. Later audits never show."""

from dataclasses import dataclass

from woe_lib.report.pictured import ByCell, picturing
from woe_lib.report.results import Cell, Line, Results, completed_audits, lines
from woe_lib.store.views import connect_to

MOST_AUDITS = 26

_INPUTS = {
    "model_hash": "model",
    "training_hash": "training data",
    "audit_data_hash": "audit data",
    "spec_hash": "spec",
    "versions": "library versions",
}


@dataclass(frozen=True)
class History:
    """`audits` are the latest of `total`, oldest first: two or more, ending with this one."""

    audits: list[Line]
    total: int
    trends: ByCell
    changed_checks: list[Line]
    largest_move: Line | None

    @property
    def previous(self) -> Line:
        return self.audits[-2]

    @property
    def changed_inputs(self) -> list[str]:
        return [name for key, name in _INPUTS.items() if self.previous[key] != self.audits[-1][key]]


def load_history(results: Results, cells: list[Cell]) -> History | None:
    """None for a first audit."""
    audit = results.audit
    earlier = [
        other.folder
        for other in completed_audits(results.store)
        if other.name == audit["name"] and other.started_at < audit["started_at"]
    ]
    if not earlier:
        return None
    with connect_to(results.store, [*earlier, results.folder][-MOST_AUDITS:]) as views:
        queries = picturing(views, cells)
        pair = {"before": earlier[-1].audit_id, "now": audit["audit_id"]}
        return History(
            audits=lines(views, "from audits order by started_at"),
            total=len(earlier) + 1,
            trends=queries.by_cell("trends"),
            changed_checks=queries.lines("changed_checks", **pair),
            largest_move=next(iter(queries.lines("largest_move", **pair)), None),
        )
