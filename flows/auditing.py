"""One audit from start to finish, on whichever runner it is given."""

import json
from functools import partial

from woe_lib.audit.drift import check_baseline
from woe_lib.audit.jobs import Progress, Runner, Session
from woe_lib.audit.publish import Outcome, publish
from woe_lib.errors import located
from woe_lib.spec.file import SpecFile
from woe_lib.store.attempts import attempting, claim
from woe_lib.store.files import digest
from woe_lib.store.layout import Store
from woe_lib.tasks.pipeline import gather, measure
from woe_lib.versions import versions


def run_audit(
    source: SpecFile, store: Store, runner: Runner, progress: Progress, *, page: bool = True
) -> Outcome:
    """Without `page`, the HTML report is left for `woe report` to write."""
    spec = source.spec
    with (
        attempting(
            store,
            name=spec.name,
            seed=spec.seed,
            spec=spec.model_dump_json(),
            spec_hash=digest(spec),
            spec_path=str(source.path),
            versions=json.dumps(versions()),
        ) as attempt,
        located(f"{source.path.name}: "),
    ):
        check_baseline(spec, store)
        session = Session(store.cache, runner, progress, partial(claim, store, attempt.folder))
        gathered = gather(spec, source.folder, session)
        measured = measure(spec, gathered, session)
        return runner.call("report", publish, attempt, spec, gathered, measured, page)
