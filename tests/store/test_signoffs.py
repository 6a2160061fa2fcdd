import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from support.logged import FAILING, flip
from woe_lib.store.gate import gate_of
from woe_lib.store.layout import Store
from woe_lib.store.log import read_log
from woe_lib.store.manifests import write_manifest
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.tasks.execution.session import in_threads

pytestmark = pytest.mark.usefixtures("blank_reports")

TODAY = datetime.now(UTC).date()
UNTIL = TODAY + timedelta(days=30)
CODE = "prohibited_reasons"


def excepted(history, *narrowed, until=UNTIL):
    return history.sign(history.failed, "exception", "--finding", CODE, "--until", until, *narrowed)


def open_failures(history, audit_id=None):
    store = Store(history.store)
    audit = StoredAudit(store, store.folder(audit_id or history.failed))
    return [finding.hypothesis for finding in gate_of(audit).findings]


def test_decisions_and_removals_are_kept_with_their_text(history):
    note = "It's \"fine\"'); drop view audits; -- <b>\n\N{EURO SIGN}\u2028\\"
    history.woe("sign", history.passed, "--by=Comité d'audit", "--decision=approve", "--note", note)
    history.woe("forget", history.passed, "--yes", "--by=Operations", "--note=Wrong file")
    query = "select audit_id, name, signed_by, decision, note from signoffs order by signed_at"
    assert history.sql(query) == [
        (history.passed, "loans", "Comité d'audit", "approve", note),
        (history.passed, "loans", "Operations", "forgotten", "Wrong file"),
    ]
    assert history.woe("verify").code == 0


def test_an_exception_opens_the_gate_for_later_audits_and_the_verdict_stays(history):
    assert excepted(history, "--hypothesis=fair").code == 0
    assert open_failures(history) == ["legal"]
    assert history.attempt("--gate", seed=1, hypotheses=FAILING).code == 3
    assert history.woe("status", "--gate").code == 3
    assert excepted(history, "--hypothesis=legal", "--explainer=vendor").code == 0
    ran = history.attempt("--gate", seed=1, hypotheses=FAILING)
    assert (ran.code, json.loads(ran.out)["verdict"]) == (0, "fail")
    ran = history.woe("status", "--gate")
    assert (ran.code, "fail (excepted)" in ran.out) == (0, True)
    other = history.audit(name="another model", seed=1, hypotheses=FAILING)["audit_id"]
    assert open_failures(history, other) == ["fair", "legal"]


def test_an_exception_ends_with_its_day_a_shorter_one_a_rejection_or_damage(history):
    store = Store(history.store)
    excepted(history)
    days = [UNTIL, UNTIL + timedelta(days=1)]
    assert [len(read_log(store).exceptions("loans", day)) for day in days] == [1, 0]
    excepted(history, until=TODAY + timedelta(days=1))
    assert read_log(store).exceptions("loans", UNTIL) == [] == open_failures(history)
    history.sign(history.failed, "reject")
    assert open_failures(history) == ["fair", "legal"]
    log = history.store / "signoffs" / "log.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    assert open_failures(history) == ["fair", "legal"]


def test_each_exception_can_be_ended_by_itself(history):
    def end(*names):
        return history.sign(history.passed, "end_exception", "--finding", CODE, *names)

    for name in FAILING:
        excepted(history, "--hypothesis", name, "--explainer=vendor")
    assert "2 exceptions fit" in end().err
    assert (end("--hypothesis=fair").code, open_failures(history)) == (0, ["fair"])
    assert "no such exception" in end("--hypothesis=fair").err
    excepted(history)
    assert (open_failures(history), end().code, open_failures(history)) == ([], 0, ["fair"])
    assert (end().code, open_failures(history)) == (0, ["fair", "legal"])


def test_mistakes_are_refused_and_leave_no_line(history):
    exception = ("exception", "--until", UNTIL, "--finding")
    for arguments, words in [
        (["aprove"], 'Did you mean "approve"?'),
        (["forgotten"], "is unknown"),
        (["approve", "--until", UNTIL], "about the whole audit"),
        (["approve", "--by", " "], "`by` is empty"),
        (["exception", "--finding", CODE], "needs `until`"),
        (["exception", "--finding", CODE, "--until", "2020-01-01"], "has passed"),
        ([*exception, "prohibited"], f'Did you mean "{CODE}"?'),
        ([*exception, CODE, "--hypothesis", "fare"], 'the hypothesis "fare"'),
    ]:
        ran = history.sign(history.failed, *arguments)
        assert (ran.code, words in ran.err) == (2, True), ran.err
    assert history.sign("../..").code == 2
    assert read_log(Store(history.store)).entries == []


def test_any_edit_of_the_log_is_found(history):
    for decision in ("approve", "reject", "approve"):
        history.sign(history.failed, decision)
    store, log = Store(history.store), history.store / "signoffs" / "log.jsonl"
    whole = log.read_bytes()
    first, second, third = whole.splitlines(keepends=True)
    for file in (log, log.with_name("head.json")):
        for at in range(0, file.stat().st_size, 3):
            flip(file, at)
            assert read_log(store).damage, at
            flip(file, at)
    for edited in (
        first + third,
        second + third,
        first + second,
        second + first + third,
        whole + third,
        b"",
    ):
        log.write_bytes(edited)
        ran = history.woe("verify")
        assert (ran.code, "The sign-off log is damaged" in ran.out) == (1, True)
        assert history.sign(history.failed).code == 2
    log.write_bytes(whole)
    assert history.woe("verify").code == 0


def test_a_log_that_was_rolled_back_whole_is_found_by_a_receipt_or_a_later_audit(history):
    signoffs, backup = history.store / "signoffs", history.folder / "backup"
    history.sign(history.failed)
    shutil.copytree(signoffs, backup)
    receipt = history.sign(history.failed, "reject").out.split()[-1]
    later = history.audit()["audit_id"]
    assert history.woe("verify", "--receipt", receipt).code == 0
    shutil.copytree(backup, signoffs, dirs_exist_ok=True)
    ran = history.woe("verify", "--receipt", receipt)
    assert (ran.code, later in ran.out, f"no line with the receipt {receipt}" in ran.out) == (
        1,
        True,
        True,
    )
    signoffs.rename(history.store / "signoffs-damaged")
    assert history.sign(history.failed).code == 0
    ran = history.woe("verify")
    assert (ran.code, "set aside" in ran.out) == (0, True)


@pytest.mark.parametrize("how", ["rewritten", "removed"])
def test_a_signature_holds_an_audit_to_what_was_signed(history, how):
    history.sign(history.failed)
    store = Store(history.store)
    folder = store.folder(history.failed)
    if how == "removed":
        shutil.rmtree(folder.path)
    else:
        shutil.copy(store.folder(history.passed).table("findings"), folder.table("findings"))
        (folder.results / "manifest.json").unlink()
        write_manifest(folder.results, folder.audit_id, format=2)
    ran = history.woe("verify")
    assert (ran.code, "was signed" in ran.out) == (1, True)
    assert history.woe("forget", history.failed, "--yes").code == 0
    assert history.woe("verify").code == 0


def test_people_who_sign_at_once_all_get_their_line(history):
    from woe_lib.store.signoffs import sign

    store, people = Store(history.store), [f"person {number}" for number in range(8)]
    in_threads(
        people, lambda by: sign(store, history.passed, by=by, decision="approve", note="."), 8
    )
    log = read_log(store)
    assert (sorted(entry.signed_by for entry in log.entries), log.damage) == (people, None)
