"""Compares an audit with the earlier ones of its name, by `as_of`. Later audits never show."""

from dataclasses import dataclass

from woe_lib.report.cells import ResultCell
from woe_lib.report.changes import SpecChange, spec_changes
from woe_lib.report.pictured import picturing
from woe_lib.report.queries import ByCell
from woe_lib.report.results import Results
from woe_lib.store.history import earlier_audits
from woe_lib.store.records import AuditRecord
from woe_lib.store.schemas import Line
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
    """An audit's place in the history of its name.

    audits: the latest of `total` audits, oldest first. There are two or more, ending with this one.
    eased: the results that fell short last time, and of which less is now asked.
    """

    audits: list[AuditRecord]
    total: int
    trends: ByCell
    changed_checks: list[Line]
    largest_move: Line | None
    eased: list[Line]

    @property
    def previous(self) -> AuditRecord:
        return self.audits[-2]

    @property
    def changed_inputs(self) -> list[str]:
        """The names of the inputs that differ from the previous audit's."""
        return [
            name
            for key, name in _INPUTS.items()
            if getattr(self.previous, key) != getattr(self.audits[-1], key)
        ]

    @property
    def changed_lines(self) -> list[SpecChange]:
        """The changes to the spec since the previous audit."""
        return spec_changes(*self.audits[-2:])

    @property
    def same_model(self) -> bool:
        return bool(self.previous.model_hash) and "model" not in self.changed_inputs


def load_history(results: Results, cells: list[ResultCell]) -> History | None:
    """Returns an audit's history with trends for `cells`, or None if it is its name's first."""
    store, audit = results.store, results.record
    if not (earlier := earlier_audits(store, audit)):
        return None
    audits = [*earlier, audit][-MOST_AUDITS:]
    with connect_to(store, [store.located(each.audit_id) for each in audits]) as views:
        queries = picturing(views, cells)
        pair = {"before": earlier[-1].audit_id, "now": audit.audit_id}
        return History(
            audits=audits,
            total=len(earlier) + 1,
            trends=queries.by_cell("trends"),
            changed_checks=queries.lines("changed_checks", drift=False, **pair),
            largest_move=next(iter(queries.lines("largest_move", **pair)), None),
            # With the same spec, a result can only have lost its rows to the data.
            eased=queries.lines("eased", **pair)
            if earlier[-1].spec_json != audit.spec_json
            else [],
        )
