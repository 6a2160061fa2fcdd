"""Recomputing an audit from the inputs that the store kept, with an empty cache."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from woe_lib.audit.jobs import Progress, Runner, Session
from woe_lib.audit.load import ModelSource, kept_source, model_digest, python_source
from woe_lib.audit.validate import Data, named_sources, source_fingerprint
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import claim, leasing
from woe_lib.store.blocks import read_blocks
from woe_lib.store.cache import is_whole
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table
from woe_lib.tasks.pipeline import Gathered, Measured, measure
from woe_lib.versions import versions


@dataclass(frozen=True)
class Replayed:
    """`differences` are in the results. `changes` name the inputs that are not as they were."""

    differences: list[str]
    changes: list[str]


def replay_audit(store: Store, folder: AuditFolder, runner: Runner, progress: Progress) -> Replayed:
    if not folder.completed:
        raise InputError(f"audit {folder.audit_id} did not finish, so it has nothing to compare.")
    (audit,) = read_table(folder.table("audits")).to_pylist()
    parts = read_table(folder.table("parts")).to_pylist()
    spec, home = Spec.from_stored(audit["spec"]), Path(audit["spec_path"]).parent
    for part in parts:
        if not is_whole(store.cache / part["folder"]):
            raise InputError(
                f"{store.cache / part['folder']} is missing or damaged. Restore it from a backup, "
                "or run the same audit again to rebuild it."
            )
    kept = {part["kind"]: store.cache / part["folder"] for part in parts}
    model = kept_source(kept["model"], home) if "model" in kept else None
    if spec.model and spec.model.python:
        model = python_source(spec.model, home)

    with leasing(store) as lease, located(f"audit {folder.audit_id}: "):
        claim(store, lease, (store.cache / part["folder"] for part in parts))
        session = Session(lease.path / "cache", runner, progress, partial(claim, store, lease))
        measured = measure(spec, Gathered(home, Data(kept["data"]), model, {}), session)
        differences = list(_differences(store, folder, parts, measured))
    changes = [*_changed_files(spec, home, json.loads(audit["sources"]))]
    changes += _changed_code(spec, audit, model, measured, differs=bool(differences))
    return Replayed(differences, changes)


def _differences(
    store: Store, folder: AuditFolder, parts: list[dict[str, Any]], measured: Measured
) -> Iterator[str]:
    for name, explained in measured.explained.items():
        start, largest = 0, 0.0
        for block in (store.cache / part["folder"] for part in parts if part["explainer"] == name):
            then = read_blocks([block], explained.planned.plan.runs).values
            now = explained.read(start, start + len(then)).values
            start, largest = start + len(then), max(largest, float(np.abs(now - then).max()))
        if largest:
            yield f'The attributions of "{name}" differ by up to {largest:.3g}.'

    recomputed = {"evidence": measured.extracted.ranges, "verdicts": [measured.tables]}
    for table, folders in recomputed.items():
        stored = read_table(folder.table(table)).drop_columns("audit_id")
        again = pa.concat_tables(
            read_table(f / f"{table}.parquet", stored.column_names) for f in folders
        )
        if columns := [c for c in stored.column_names if not stored[c].equals(again[c])]:
            yield f"The {table} view differs in: {', '.join(columns)}."


def _changed_files(spec: Spec, home: Path, recorded: dict[str, str]) -> Iterator[str]:
    sources = named_sources(spec) | {"model.path": spec.model.path if spec.model else None}
    for key, then in recorded.items():
        source: Any = sources[key]
        try:
            if key == "model.path":
                now = model_digest(home / Path(source).expanduser())
            else:
                now = source_fingerprint(key, source, home)
            state = "has changed" if now != then else None
        except InputError:
            state = "can no longer be read"
        if state:
            name = source if isinstance(source, str) else "a query"
            yield f"{key} ({name}) {state}. The replay used what the store kept of it."


def _changed_code(
    spec: Spec,
    audit: dict[str, Any],
    source: ModelSource | None,
    measured: Measured,
    *,
    differs: bool,
) -> Iterator[str]:
    then = json.loads(audit["versions"])
    for library, now in versions().items():
        if then.get(library, now) != now:
            yield f"{library} was {then[library]} and is now {now}."
    if source and source.outside_code and measured.model:
        code = f"model.python ({source.python})" if source.python else "Code that the model calls"
        if measured.model.model_hash != audit["model_hash"]:
            yield f"{code} has changed: it predicts differently."
        elif differs:
            yield f"{code} may have changed: the store keeps no code."
    for name, options in spec.explainers.items():
        if differs and options.method == "python":
            yield f"explainers.{name}.function may have changed, or may ignore its seed."
