"""An audit's data with, in place of its rows, one row of the table that it did not sample."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from woe_lib.audit.cache.stage import Job, cache_name, write_summary
from woe_lib.audit.data import VERSION, Data, content_key, unusual_rows
from woe_lib.audit.row_values import NoSuchRowError
from woe_lib.audit.stages.load import ModelSource
from woe_lib.audit.stages.validate import DataRequest
from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.text import as_text
from woe_lib.errors import InputError
from woe_lib.store.manifests import MANIFEST


def row_job(
    kept: Data, request: DataRequest, model: ModelSource | None, row_id: str, fresh: str
) -> Job[Data]:
    """The row is read from the table as it is now. The training data is the audit's own."""
    name = cache_name("row", VERSION, (), kept.folder.name, row_id, fresh)
    timeout = model.options.timeout if model else None
    return Job(name, "read the row", _read_row, (kept, request, model, row_id), Data, timeout)


def _read_row(
    output: Path, kept: Data, request: DataRequest, model: ModelSource | None, row_id: str
) -> None:
    from woe_lib.data.dataset import load_dataset

    options = request.options.model_copy(update={"where": None, "expectations": None})
    inputs = model.open().model.inputs if model else Inputs()
    whole = load_dataset(
        options, request.folder, inputs, trains=model is None, rows="all", seed=request.seed
    )
    if row_id not in whole.row_ids:
        raise NoSuchRowError(
            f'there is no row "{row_id}" among the {whole.available:,} {whole.sampling.pool}.'
        )
    at = np.array([whole.row_ids.index(row_id)])
    one, summary = whole.narrowed(at, at * 0, whole.sampling), kept.summary()
    if _kinds(one.training) != _kinds(kept.frame("training")):
        raise InputError(
            "the training data no longer has the columns and types that were audited, so the row "
            "cannot be read as it would have been then. Run the audit again."
        )

    skipped = shutil.ignore_patterns(MANIFEST, "draw.arrow", "audit_target.arrow", "scores.arrow")
    shutil.copytree(kept.folder, output, ignore=skipped, dirs_exist_ok=True)
    data, ids = Data(output), pd.DataFrame({"row_id": [row_id]})
    segments = {name: segment_labels(whole.carried[name]) for name in whole.segments}
    data.write("ids", ids)
    data.write("rows", one.rows)
    data.write("cells", one.carried.apply(as_text))
    data.write(
        "segments",
        pd.DataFrame({k: [labels[at[0]]] for k, labels in segments.items()}, dtype="str"),
    )
    if one.scores is not None:
        data.write("scores", one.scores)
    changed = replace(
        summary,
        rows=1,
        unusual_rows=unusual_rows(one.rows),
        rows_key=content_key(one.rows, ids),
        audit_data_hash=whole.audit_data_hash,
    )
    write_summary(output, changed)


def _kinds(frame: pd.DataFrame) -> list[tuple[object, str]]:
    return [(name, values.dtype.kind) for name, values in frame.items()]
