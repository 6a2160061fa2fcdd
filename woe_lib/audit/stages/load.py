"""Loads a model. Its file is copied into the cache, so that workers and replays have the same."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from woe_lib.audit.cache.keys import NOT_IN_KEY
from woe_lib.audit.cache.stage import CachedStage, Runner, Stage, read_summary, write_summary
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError
from woe_lib.hashing import digest
from woe_lib.models.installed import versions_of
from woe_lib.models.outside_code import distributions_of
from woe_lib.models.sources import ModelSource, fetch_model, model_checksum, source_of
from woe_lib.spec.file import read_spec
from woe_lib.spec.model import ModelOptions
from woe_lib.spec.stored import without_key
from woe_lib.store.stored_audit import StoredAudit

_INPUTS = TypeAdapter(ModelInputs)


@dataclass(frozen=True)
class LoadModel(Stage[ModelSource]):
    """Finds the model that has `key` in the spec, and returns how to open it.

    Paths are relative to `folder`. `stored_copy` is used in place of the user's own file.
    """

    name = "load"
    title = "Loading the model"

    key: str
    options: ModelOptions
    folder: Path
    stored_copy: Path | None = None

    @property
    def label(self) -> str:
        return f"load {self.key}"

    def run(self, runner: Runner) -> ModelSource:
        with runner.scratch() as scratch:
            file = self.stored_copy or fetch_model(self.options, self.folder, scratch)
            source = source_of(self.options, self.folder, file, runner.caller)
            if file is None:
                return source
            in_environment = bool(source.own_versions)
            return runner.compute(_CopyModel(source.checksum, file.name, in_environment, source))


@dataclass(frozen=True)
class _Survey:
    """The libraries that a loaded model uses, and whether it runs code from outside its file."""

    libraries: tuple[str, ...]
    runs_outside_code: bool


@dataclass(frozen=True)
class _CopyModel(CachedStage[ModelSource]):
    """Copies a model's file, and opens the copy to see which code it runs."""

    name = "load"
    title = LoadModel.title

    checksum: str
    file_name: str
    in_environment: bool
    # The fields above cover every part of the source that affects the copy and the survey.
    source: ModelSource = field(metadata=NOT_IN_KEY)

    @property
    def label(self) -> str:
        return f"load {self.file_name}"

    def compute(self, folder: Path) -> None:
        original, copy = self.source.file, model_file_in(folder, self.file_name)
        assert original is not None
        copy.parent.mkdir()
        if original.is_dir():
            shutil.copytree(original, copy, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(original, copy)
        if model_checksum(copy) != self.checksum:
            raise InputError(f"{copy.name} changed while it was being read. Run the audit again.")
        source = replace(self.source, file=copy)
        loaded = source.open()
        write_summary(folder, _Survey(*source.survey(loaded)))
        if self.in_environment:  # Each opening there starts a Python, which imports the libraries.
            self._inputs_file(folder).write_bytes(_INPUTS.dump_json(loaded.model.inputs))

    def read(self, folder: Path) -> ModelSource:
        survey = read_summary(folder, _Survey)
        file = model_file_in(folder, self.file_name)
        source = replace(self.source, file=file, libraries=survey.libraries)
        if survey.runs_outside_code:
            return source
        if self.in_environment and (inputs := self._inputs_file(folder)).exists():
            source = replace(source, known_inputs=_INPUTS.validate_json(inputs.read_bytes()))
        return replace(source, code=None, cache_nonce=None, fingerprint=None)

    def _inputs_file(self, folder: Path) -> Path:
        """Returns a name that covers the libraries on both sides, which the folder's does not."""
        ours = versions_of(("woe-audit", *distributions_of(None)))
        return folder / f"inputs-{digest(ours, self.source.own_versions)[:16]}.json"


def model_file_in(folder: Path, name: str) -> Path:
    """Returns where a cache folder keeps a model's file."""
    return folder / "model" / name


def load_stored_models(runner: Runner, audit: StoredAudit) -> dict[str, ModelSource]:
    """Loads each model of an earlier audit from the store's copy, but for those that it trained."""
    return {
        key: runner.run(
            LoadModel(key, _with_key(audit, key, options), audit.spec_folder, audit.model_file(key))
        )
        for key, options in audit.spec.models.items()
        if not options.train
    }


def _with_key(audit: StoredAudit, key: str, stored: ModelOptions) -> ModelOptions:
    """Returns a stored model's options with the query of its `url`, read from the spec's file."""
    if not stored.url or "HIDDEN" not in stored.url.partition("?")[2]:
        return stored
    with suppress(InputError):
        now = read_spec(Path(audit.record.spec_path)).spec.models.get(key)
        if now and now.url and without_key(now.url) == stored.url:
            return stored.model_copy(update={"url": now.url})
    raise InputError(
        f"{key}.url has a query, which the store does not keep, as it may hold a key. Put the "
        f"spec back at {audit.record.spec_path}, with that address."
    )
