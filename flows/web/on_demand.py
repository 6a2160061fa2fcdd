"""Explaining a row that an audit did not sample, with the model that the store kept."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from woe_lib.audit.data import Data
from woe_lib.audit.measure import measure
from woe_lib.audit.measurements import Inputs
from woe_lib.audit.replay import Record
from woe_lib.audit.row_values import values_of_row
from woe_lib.audit.stages.validate import DataRequest
from woe_lib.checks.catalog import read_checks
from woe_lib.checks.check import findings_of
from woe_lib.errors import InputError
from woe_lib.flows.web.applicant import Applicant, applicant_of
from woe_lib.issuing.unsampled import row_job
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.progress import Progress
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.validate import load

_TABLE_CHANGED = (
    "The audited table has changed since the audit. These are the row's values as they are now, "
    "which may not be those that it had then."
)


def explain_row(store: Store, folder: AuditFolder, row_id: str, pool: Pool) -> Applicant:
    """With the audit's model, training data, options and seeds. The model runs only in `pool`."""
    record = Record.of(store, folder)
    if record.spec.imported:
        raise InputError(
            f'audit {folder.audit_id} has no row "{row_id}", and cannot explain another, since '
            "it imported explanations."
        )
    spec = record.spec.model_copy(update={"rows": "all"})
    with leasing(store) as lease:
        # The store's own cache may still hold what the audit trained and refitted.
        session = Session(pool, Progress()).working_in(store, lease)
        session.claim(record.folders)
        models = {
            key: session.run(load, key, options, record.home, record.model_file(key))
            for key, options in spec.models.items()
            if not options.train
        }
        kept, request = Data(record.data_folder), DataRequest.of(spec, record.home)
        reading = row_job(kept, request, models.get("model"), row_id, session.fresh)
        # It holds a copy of the training data, which is not worth keeping.
        data = session.working_in(store, lease, cache=lease.path / "cache").make(reading)
        measured, _ = measure(session, spec, Inputs(record.home, data, models, {}))
        assert measured.model is not None
        if measured.model.summary.model_hash != record.audit["model_hash"]:
            raise InputError(
                f'row "{row_id}" was not sampled, and cannot be explained now: the model no longer '
                "predicts as it did in the audit. Its code, endpoint or libraries have changed."
            )
        notes = [
            finding.message
            for finding in findings_of(read_checks(measured.model.folder))
            if (finding.code, finding.status) == ("production_score", "fail")
        ]
        if data.summary().audit_data_hash != record.audit["audit_data_hash"]:
            notes.insert(0, _TABLE_CHANGED)
        (extracted,) = measured.extracted
        segments = pa.Table.from_pandas(data.frame("segments"), preserve_index=False).to_pylist()
        return applicant_of(
            folder,
            row_id,
            evidence=_lines(extracted.folder, "evidence"),
            means=_lines(extracted.folder, "shares"),
            values=values_of_row(data, row_id),
            segments=segments[0] if segments else {},
            explained_at=datetime.now(UTC),
            notes=notes,
        )


def _lines(folder: Path, table: str) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = read_table(folder / f"{table}.parquet").to_pylist()
    return found
