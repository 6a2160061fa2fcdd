"""Summarises the results in words, for the terminal and the top of the page."""

from collections import Counter
from collections.abc import Iterator

from woe_lib.flows.paper.claims import NOT_REPRODUCED, PARTLY, REPRODUCED, SKIPPED
from woe_lib.flows.paper.results import Result
from woe_lib.text import counted


def headline(results: list[Result]) -> str:
    """Returns a sentence that counts the claims by grade."""
    found = Counter(graded.result for result in results for graded in result.claims)
    kinds = [REPRODUCED, PARTLY, NOT_REPRODUCED] + ([SKIPPED] if SKIPPED in found else [])
    return f"{counted(found.total(), 'claim')}: {', '.join(f'{found[k]} {k}' for k in kinds)}."


def work(results: list[Result]) -> str:
    """Returns a sentence that counts the audits, and the explanations computed and cached."""
    audits = [audit for result in results for audit in result.audited]
    computed, cached = sum(a.computed for a in audits), sum(a.cached for a in audits)
    return (
        f"{counted(len(audits), 'audit')}: {computed:,} explanations computed, {cached:,} cached."
    )


def lines(results: list[Result]) -> Iterator[str]:
    """Yields the terminal summary: every claim's grade, and then the totals."""
    for result in results:
        yield f"{result.experiment.title} ({result.experiment.name})"
        for graded in result.claims:
            yield f"  {graded.result:<14} {graded.tally:>8}  {graded.claim.statement}"
        yield ""
    yield headline(results)
    yield work(results)
