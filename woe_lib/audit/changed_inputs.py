"""Says which of a stored audit's files, libraries and code are no longer as they were."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from woe_lib.audit.data_sources import DataSources
from woe_lib.audit.measurements import Measurements
from woe_lib.data.read.sources import is_local
from woe_lib.errors import InputError
from woe_lib.models.sources import fetch_model, model_checksum
from woe_lib.spec.model import ModelOptions
from woe_lib.store.stored_audit import StoredAudit


def changed_files(audit: StoredAudit) -> Iterator[str]:
    """Yields a sentence for each source of data, and each model file, that has changed or gone."""
    data = DataSources.of(audit.spec, audit.spec_folder)
    models = {f"{key}.path": model for key, model in audit.spec.models.items()}
    for key, then in audit.record.sources.items():
        source: Any = models[key].path if key in models else data.sources[key]
        if key in models and not is_local(source):
            continue
        try:
            now = _checksum(models[key], data.folder) if key in models else data.fingerprint(key)
            state = "has changed" if now != then else None
        except (InputError, OSError):
            state = "can no longer be read"
        if state:
            name = source if isinstance(source, str) else "a query"
            yield f"{key} ({name}) {state}. The replay used what the store kept of it."


def changed_code(audit: StoredAudit, measured: Measurements, differs: bool) -> Iterator[str]:
    """Yields each library that has changed and, if the replay `differs`, code that may have."""
    then, now = audit.record.versions, measured.versions()
    for library in {**then, **now}:
        # Older records list fewer of our own libraries, but an environment is listed whole.
        if ".environment: " in library or (library in then and library in now):
            was, version = (own.get(library, "absent") for own in (then, now))
            if was != version:
                yield f"{library} was {was} and is now {version}."
    # The hash is of predictions for the training rows.
    whole = not measured.data.summary().erased_training
    if (model := measured.model) and model.source.can_change_unseen and whole:
        if model.summary.model_hash != audit.record.model_hash:
            yield f"{model.source.unseen_part} has changed: it predicts differently."
        elif differs:
            yield f"{model.source.unseen_part} may have changed: the store keeps no code."
    for name, options in audit.spec.explainers.items():
        if differs and options.method == "python":
            yield f"explainers.{name}.function may have changed, or may ignore its seed."


def _checksum(model: ModelOptions, folder: Path) -> str:
    """Returns the checksum that an audit would record, which covers weights in other files."""
    with TemporaryDirectory() as scratch:
        file = fetch_model(model, folder, Path(scratch))
        assert file is not None
        return model_checksum(file)
