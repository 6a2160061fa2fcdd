"""Decides whether an audit gets through `--gate`, and which findings an exception covers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import NOTHING_TESTED, nothing_tested
from woe_lib.checks.models import ColumnEffects, PlainCall
from woe_lib.checks.scores import ProductionScore
from woe_lib.checks.verdict import is_result
from woe_lib.store.damage import Damage, DamagedError
from woe_lib.store.log import Signoff
from woe_lib.store.schemas import read_table
from woe_lib.store.stored_audit import StoredAudit

# The warnings that say that something was not shown, and not that something looks odd.
_UNPROVEN = (NOTHING_TESTED, ProductionScore.code, PlainCall.code, ColumnEffects.code)
# The options of a hypothesis that change no row's verdict.
_OF_THE_TOTAL = {"explainers", "tolerance", "gate"}
# How often a failure that is no worse may be taken for worse: one tail of a 95% interval.
_CHANCE = 0.025


@dataclass(frozen=True)
class Gate:
    """What keeps the gate shut for an audit today.

    findings: those that shut it and have no exception.
    excepted: those that would shut it, but for an exception.
    rejection: the decision that rejects this audit, or its model.
    damage: of the sign-off log, which may then have lost a rejection.
    """

    findings: list[Finding]
    excepted: list[Finding]
    rejection: Signoff | None
    damage: Damage | None

    @property
    def reasons(self) -> list[str]:
        """Why it is shut, in a few words each. The list is empty if it is open."""
        said = [f"{subject(each)} {_STATES[each.status]}" for each in self.findings]
        if rejection := self.rejection:
            said.append(
                f"{rejection.signed_by} rejected audit {rejection.audit_id}, and no approval "
                "of this model has followed"
            )
        if self.damage:
            said.append("the sign-off log is damaged")
        return list(dict.fromkeys(said))

    @property
    def shut(self) -> bool:
        return bool(self.reasons)


_STATES = {"fail": "fails", "warn": "has not passed", "skipped": "was not tested"}


def gate_of(audit: StoredAudit) -> Gate:
    """Returns the state of the gate for a completed audit, under today's sign-off log."""
    found = shutting(audit.findings)
    excepted = [finding for finding in found if covering(audit, finding)]
    left = [finding for finding in found if finding not in excepted]
    return Gate(left, excepted, _rejection(audit), audit.log.damage)


def shutting(findings: Iterable[Finding]) -> list[Finding]:
    """Returns the findings that shut the gate unless an exception covers them."""
    counted = [finding for finding in findings if finding.gate]
    tested = {f.hypothesis for f in counted if is_result(f) and f.status != "skipped"}

    def shuts(finding: Finding) -> bool:
        if finding.status == "skipped":
            return is_result(finding) and finding.hypothesis not in tested
        if finding.status == "warn":
            return is_result(finding) or finding.code in _UNPROVEN
        return finding.status == "fail"

    # Audits of format 1 do not say so themselves.
    unsaid = [] if any(f.code == NOTHING_TESTED for f in counted) else nothing_tested(counted)
    return [*filter(shuts, counted), *unsaid]


def exceptable(audit: StoredAudit) -> list[Finding]:
    """Returns what an exception can be signed for: what shuts the gate, then other problems."""
    problems = (finding for finding in audit.findings if finding.is_problem)
    return list(dict.fromkeys([*shutting(audit.findings), *problems]))


def covering(audit: StoredAudit, finding: Finding) -> Signoff | None:
    """Returns the exception in force whose signer saw this finding, or a worse one like it."""
    for exception in audit.exceptions:
        if exception.names(finding.code, finding.explainer, finding.hypothesis):
            # An audit that is damaged or forgotten no longer shows what its signer saw.
            with suppress(DamagedError):
                signed = audit.other(exception.audit_id)
                if signed and _saw(signed, audit, finding):
                    return exception
    return None


def subject(about: Finding | Signoff) -> str:
    """Returns a finding's code with its hypothesis and explainer, as `woe sign` takes them."""
    names = " / ".join(filter(None, (about.hypothesis, about.explainer)))
    return f"{about.code} ({names})" if names else str(about.code)


def _rejection(audit: StoredAudit) -> Signoff | None:
    """Returns the rejection that stands: the audit's own last word, else that on its model."""
    words = [
        entry
        for entry in reversed(audit.log.entries)
        if entry.name == audit.record.name and entry.decision in ("approve", "reject")
    ]
    if all(entry.decision == "approve" for entry in words):
        return None
    for entry in sorted(words, key=lambda entry: entry.audit_id != audit.id):
        try:
            signed = audit.other(entry.audit_id)
            applies = signed is not None and signed.record.model_hash == audit.record.model_hash
        except DamagedError:
            applies = entry.decision == "reject"
        if applies:
            return entry if entry.decision == "reject" else None
    return None


def _saw(signed: StoredAudit, audit: StoredAudit, finding: Finding) -> bool:
    key = (finding.code, finding.explainer, finding.hypothesis)
    alike = [f for f in exceptable(signed) if (f.code, f.explainer, f.hypothesis) == key]
    if not alike or _tested(signed, finding) != _tested(audit, finding):
        return False
    return any(_no_worse(signed, seen, audit, finding) for seen in alike)


def _tested(audit: StoredAudit, finding: Finding) -> object:
    """Returns the model, the explainer and the hypothesis that a finding is about."""
    model = audit.record.model_hash
    explainers = [
        (each.method, each.options, each.model_hash or model)
        for each in audit.explainers
        if each.explainer == finding.explainer
    ]
    stated = audit.spec.hypotheses.get(finding.hypothesis or "") or ()
    return model, explainers, {key: value for key, value in stated if key not in _OF_THE_TOTAL}


def _no_worse(signed: StoredAudit, seen: Finding, audit: StoredAudit, finding: Finding) -> bool:
    milder = is_result(finding) and (seen.status, finding.status) == ("fail", "warn")
    if seen.status != finding.status and not milder:
        return False
    if not audit.letter_faults(finding.code) <= signed.letter_faults(seen.code):
        return False
    people = _affected(seen), _affected(finding)
    if people[0] and people[1] and _more_often(people[0], people[1]):
        return False
    if is_result(finding):
        key = (finding.explainer, finding.hypothesis)
        then, now = (next(v for v in each.verdicts if v.key == key) for each in (signed, audit))
        short = ((each.row_count - each.supported, each.row_count) for each in (then, now))
        lower = now.agreement_high is not None and now.agreement_high < (then.agreement_low or 0)
        return not lower and not _more_often(*short)
    if not all(people):
        # With nothing to measure it by, only the very same finding is known to be no worse.
        return seen.message == finding.message
    columns = (f'"{name}"' for name in _columns(audit))
    return all(name in seen.message for name in columns if name in finding.message)


def _columns(audit: StoredAudit) -> set[str]:
    """Returns the columns that a finding may name: the features, and any that they are made of."""
    names = {name for each in audit.explainers for name in each.input_columns}
    if audit.spec.model and audit.spec.model.features_from:
        values = read_table(audit.folder.table("row_values"), ["feature"])
        names.update(values["feature"].unique().to_pylist())
    return names


def _affected(finding: Finding) -> tuple[int, int] | None:
    """Returns how many rows it affects and how many it checked, if it recorded both."""
    if finding.people is None or not finding.checked or finding.people > finding.checked:
        return None
    return finding.people, finding.checked


def _more_often(then: tuple[int, int], now: tuple[int, int]) -> bool:
    """Returns whether the later share of rows is higher beyond chance, by Fisher's exact test."""
    if now[0] * then[1] <= then[0] * now[1]:
        return False
    from scipy.stats import fisher_exact

    table = [[some, rows - some] for some, rows in (now, then)]
    return bool(fisher_exact(table, alternative="greater").pvalue < _CHANCE)
