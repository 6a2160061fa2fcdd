"""Serves the searchable, sortable list of an audit's rows, and the page of one row."""

import math
from dataclasses import dataclass
from typing import Any, Self

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from woe_lib.audit.row_values import NoSuchRowError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.applicant import read_applicant
from woe_lib.flows.web.conclusion import conclude
from woe_lib.flows.web.downloads import table_response
from woe_lib.flows.web.guard import is_from_another_site
from woe_lib.flows.web.site import Site
from woe_lib.report.queries import lines
from woe_lib.sql import query
from woe_lib.store.records import VerdictRecord
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import connect_audit

PAGE_ROWS = 50
VERDICTS = ("contradicted", "degenerate", "undecided", "supported", "not_applicable")
_STATUSES = ("fail", "warn", "pass", "skipped")
_SORTS = {
    "row": ("try_cast(row_id as double)", "row_id"),
    "score": ("prediction",),
    "verdict": ("letter_faults is null", f"list_position({list(VERDICTS)}, verdict)"),
    "agreement": ("letter_faults is null", "agreement"),
    "woe": ("woe",),
    "reasons": ("reasons",),
    "swap": ("added", "dropped"),
}
_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class _Choice:
    """The result, filters and order that a URL asks for. `result` is an index into `cells`."""

    cells: list[VerdictRecord]
    result: int
    search: str
    verdict: str
    sort: str

    @classmethod
    def of(cls, audit: StoredAudit, request: Request) -> Self:
        cells = audit.verdicts
        asked = request.query_params
        worst = min(cells, key=lambda c: (not c.gate, _STATUSES.index(c.status)))
        result = _number(asked.get("result"), cells.index(worst))
        sort, verdict = asked.get("sort") or "agreement", asked.get("verdict", "")
        if result >= len(cells) or sort.lstrip("-") not in _SORTS or verdict not in ("", *VERDICTS):
            raise HTTPException(404, "This audit's rows have no such result, verdict or order.")
        return cls(cells, result, asked.get("search", "").strip(), verdict, sort)

    @property
    def cell(self) -> VerdictRecord:
        return self.cells[self.result]

    @property
    def parameters(self) -> dict[str, str]:
        names = {"explainer": self.cell.explainer, "hypothesis": self.cell.hypothesis}
        return names | {"search": self.search, "verdict": self.verdict}

    @property
    def sorted_query(self) -> str:
        direction = "desc" if self.sort.startswith("-") else "asc"
        keys = (f"{key} {direction} nulls last" for key in _SORTS[self.sort.lstrip("-")])
        return f"from (\n{query('web/rows')}) order by {', '.join(keys)}, row_id"

    def changed(self, **changes: Any) -> dict[str, Any]:
        return {
            key: getattr(self, key) for key in ("result", "search", "verdict", "sort")
        } | changes


def listing(site: Site, request: Request, audit_id: str) -> Response:
    """Returns one page of an audit's rows, filtered and sorted as the URL asks."""
    audit = site.audit(audit_id)
    choice = _Choice.of(audit, request)
    with connect_audit(site.store, audit.folder) as views:
        total = choice.cell.row_count + choice.cell.not_applicable
        if choice.search or choice.verdict or audit.erased_rows:
            counting = f"select count(*) as n from (\n{query('web/rows')})"
            total = lines(views, counting, **choice.parameters)[0]["n"]
        pages = max(1, math.ceil(total / PAGE_ROWS))
        page = min(max(1, _number(request.query_params.get("page"), 1)), pages)
        part = f"{choice.sorted_query} limit {PAGE_ROWS} offset {(page - 1) * PAGE_ROWS}"
        found = lines(views, part, **choice.parameters)
    scales = {each.explainer: each.scale for each in audit.explainers}
    return site.page(
        "rows",
        audit=audit,
        choice=choice,
        rows=found,
        total=total,
        page=page,
        pages=pages,
        verdicts=VERDICTS,
        scale=scales[choice.cell.explainer],
    )


def download(site: Site, request: Request, audit_id: str) -> Response:
    """Returns all the rows that the URL's filters select, as CSV or as a workbook."""
    audit = site.audit(audit_id)
    choice = _Choice.of(audit, request)
    return table_response(
        site, audit, request.url.path.rpartition("/")[2], choice.sorted_query, choice.parameters
    )


def by_id(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the page of the row that the query parameter `id` names."""
    if not (row_id := request.query_params.get("id", "").strip()):
        raise HTTPException(404, "Give the id of a row.")
    return one(site, request, audit_id, row_id)


def one(site: Site, request: Request, audit_id: str, row_id: str) -> Response:
    """Returns the page of one row, or a waiting page while an unsampled row is being explained."""
    audit = site.audit(audit_id)
    applicant = read_applicant(site.store, audit.folder, row_id)
    # A link on another site may open a page, but may not run the model.
    asked = not is_from_another_site(request.headers)
    if applicant is None and asked:
        try:
            applicant = site.row_queue.ask(site.store, audit.folder, row_id, _WAIT_SECONDS)
        except NoSuchRowError as error:
            raise HTTPException(404, str(error)) from None
    if applicant is None:
        here = addresses.row(audit_id, row_id)
        page = site.page("waiting", 202, audit=audit, row_id=row_id, asked=asked, here=here)
        page.headers.update({"Refresh": "2"} if asked else {})
        return page
    leading, lead = applicant.leading
    by_name = {each.explainer: each for each in applicant.explanations}
    charted = by_name.get(request.query_params.get("explainer", ""), leading)
    for each in charted.evidence:
        if each.hypothesis == request.query_params.get("hypothesis") and each.matches is not None:
            leading, lead = charted, each
    return site.page(
        "row",
        audit=audit,
        row=applicant,
        conclusion=conclude(audit, applicant),
        leading=leading,
        lead=lead,
        charted=charted,
        verdicts=VERDICTS,
    )


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default
