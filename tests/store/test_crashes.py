"""Stop each command at its first write, then its second, and so on. Nothing may be lost.

A kill is a copy of the store as it was at that point, in which each file that was not yet synced
has lost its second half. With a full disk, everything but removal fails from that point on. The
store must then verify, and running the command again must give what an undisturbed run gives.
benchmarks/kills.py sends real kills. Run with `-s` to see the count of points.
"""

import re
import shutil
from pathlib import Path

import pytest

import woe_lib
from support.disk import Disk, FullDisk, KilledDisk
from support.project import LOCAL, Project
from woe_lib.hashing import file_digests
from woe_lib.store.attempts import is_running
from woe_lib.store.layout import Store
from woe_lib.store.log import read_log
from woe_lib.store.verify import verify

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

# Sums of hashes, so that the order of lines does not matter.
CONTENT = """
    select audit_id, list(total order by part) from (
        select audit_id, 1 as part, sum(hash(explainer, row_id, run, feature, value)) as total
        from attributions group by all
        union all select audit_id, 2, sum(hash(explainer, row_id, run, features))
        from selections group by all
        union all select audit_id, 3, sum(hash(explainer, row_id, woe, verdict))
        from evidence group by all
    ) group by all
"""


def contents(store):
    with woe_lib.connect(store) as views:
        found = dict(views.sql(CONTENT).fetchall())
        statuses = dict(views.sql("select audit_id, status from audits").fetchall())
    assert set(statuses.values()) <= {"completed", "failed"}
    assert found.keys() == {key for key, status in statuses.items() if status == "completed"}
    return found


def outline(store):
    """The folders and the published files, without the names' random parts."""
    paths = [*store.glob("*"), *store.glob("*/*"), *store.glob("audits/*/[!.]*")]
    names = (str(path.relative_to(store)) for path in paths)
    return frozenset(name for name in names if not re.search(r"\.tmp|\.lock|\.txt", name))


class Case:
    """A command, the store that it starts from, and what it leaves when nothing stops it."""

    def __init__(self, project, command, start):
        self.project, self.command, self.gone = project, command, None
        if start == "format 1":
            shutil.rmtree(project.store)
            shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), project.store)
        elif start == "nothing":
            shutil.rmtree(project.store)
        done = [f.audit_id for f in Store(project.store).folders() if f.completed]
        if command in ("audit", "model audit"):
            real = Project.spec(
                project, rows=2, runs=3, explainers={"lime": {"method": "lime", "samples": 50}}
            )
            self.arguments = ("audit", project.spec(seed=2) if command == "audit" else real, *LOCAL)
        elif command == "sign":
            self.arguments = (
                "sign",
                done[0],
                "--by=Validator",
                "--decision=approve",
                "--note=Fine",
            )
        elif command == "forget":
            assert project.sign(done[-1]).code == 0
            self.arguments, self.gone = ("forget", done[-1], "--yes"), done[-1]
        else:
            # The audits of the fixture share their cache, so both must go before any of it does.
            for audit_id in done if start == "format 1" else done[-1:]:
                assert project.woe("forget", audit_id, "--yes").code == 0
            self.arguments = ("prune",)
        self.start = project.folder / "start"
        if project.store.exists():
            project.store.rename(self.start)
        self.before, self.entries = contents(self.start), read_log(Store(self.start)).entries
        self.files = {key: file_digests(self.start / "audits" / key) for key in self.before}
        self.reset()
        with Disk(project.store).watching() as disk:
            assert self.run(project.store).code == 0
        self.operations, self.after = disk.operations, contents(project.store)
        self.cache = self.pruned(project.store)
        self.outlines = set()

    def reset(self):
        shutil.rmtree(self.project.store, ignore_errors=True)
        if self.start.exists():
            shutil.copytree(self.start, self.project.store)

    def run(self, store):
        return self.project.woe(*self.arguments, "--store", store)

    def pruned(self, store):
        assert self.project.woe("prune", "--store", store).code == 0
        assert not [path for path in store.rglob(".*.tmp") if path.is_dir()]
        return {path.name for path in store.glob("cache/*/")}

    def check(self, state):
        """Every state is verified. The command is run again from each that has a new outline."""
        store = Store.open(state)
        found = verify(store)
        assert [damage.message for damage in found.damage] == []
        assert not any(map(is_running, store.folders()))
        assert found.log.entries[: len(self.entries)] == self.entries
        for audit_id, files in self.files.items():
            if audit_id == self.gone and not store.located(audit_id).path.exists():
                assert (found.log.entries[-1].audit_id, found.log.entries[-1].decision) == (
                    audit_id,
                    "forgotten",
                )
            else:
                assert file_digests(store.located(audit_id).path) == files
        shape = frozenset(re.sub(r"\d{8}-\d{6}-\w{6}", "", name) for name in outline(state))
        if shape not in self.outlines:
            self.outlines.add(shape)
            self.resume(store)

    def resume(self, store):
        if not self.gone or store.located(self.gone).exists:
            ran = self.run(store.root)
            assert ran.code == 0, ran.err
        assert self.pruned(store.root) == self.cache
        found = contents(store.root)
        kept = {key: value for key, value in self.after.items() if key in self.before}
        made = [value for key, value in self.after.items() if key not in self.before]
        assert {key: value for key, value in found.items() if key in self.before} == kept
        assert len(found) >= len(self.after)
        assert all([value] == made for key, value in found.items() if key not in self.before)
        decisions = [entry.decision for entry in read_log(store).entries[len(self.entries) :]]
        assert decisions.count("forgotten") == bool(self.gone)
        assert verify(store).damage == []


@pytest.fixture
def history(history, monkeypatch):
    monkeypatch.setattr("woe_lib.tasks.execution.retries.RETRY_DELAYS", ())
    # `verified.txt` is written only of files that have settled, so the clock would decide how many
    # operations a run takes. Here every file settles at once.
    monkeypatch.setattr("woe_lib.store.verified.SETTLED_NS", 0)
    return history


CASES = [
    ("audit", "format 1"),
    ("forget", "format 2"),
    ("prune", "format 2"),
    ("sign", "format 1"),
    ("model audit", "nothing"),
    ("forget", "format 1"),
    ("prune", "format 1"),
]


@pytest.mark.parametrize(("command", "start"), CASES)
def test_a_kill_at_any_write_loses_nothing(history, command, start):
    case = Case(history, command, start)
    case.reset()
    with KilledDisk(history.store, history.folder / "states").watching() as disk:
        assert case.run(history.store).code == 0
    for state in disk.states:
        case.check(state)
        shutil.rmtree(state, ignore_errors=True)
    print(f"\n{command} from {start}: {len(disk.states)} kill points")
    assert len(disk.states) >= 8


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("command", "start"), [*CASES, ("audit", "format 2")])
def test_a_disk_that_fills_at_any_write_loses_nothing(history, command, start):
    case = Case(history, command, start)
    points = [
        at for at, (kind, _) in enumerate(case.operations, 1) if kind not in ("unlink", "rmdir")
    ]
    # Each point needs a run of its own, so only one of the three audits tries them all.
    steps = {("audit", "format 1"): 7, ("model audit", "nothing"): 7}
    points, tried = points[:: steps.get((command, start), 1)], 0
    for point in points:
        case.reset()
        with FullDisk(history.store, point).watching() as disk:
            ran = case.run(history.store)
        # A report that cannot be written does not undo its audit.
        assert ran.code == 0 or (disk.full, ran.code, "No space left" in ran.err) == (True, 1, True)
        if ran.code == 0:
            assert len(contents(history.store)) == len(case.after)
        case.check(history.store)
        tried += disk.full
    print(f"\n{command} from {start}: {tried} full-disk points")
    assert tried == len(points) >= 4


def test_each_rename_is_followed_by_a_sync_of_its_folder(history):
    with Disk(history.store).watching() as disk:
        history.audit(seed=2)
        assert history.woe("forget", history.failed, "--yes").code == 0
        assert history.woe("prune").code == 0
    renames = [at for at, (kind, _) in enumerate(disk.operations) if kind in ("rename", "replace")]
    for at in renames:
        assert disk.operations[at + 1] == ("sync", disk.operations[at][1].parent)
    assert len(renames) > 10
