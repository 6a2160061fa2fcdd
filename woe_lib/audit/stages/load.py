"""Where a model comes from. A file is copied, so that every worker and a replay have the same."""

import gc
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from woe_lib.audit.cache.stage import Job, cache_name, read_summary, versions_of, write_summary
from woe_lib.data.read.buckets import fetch, is_address
from woe_lib.errors import InputError
from woe_lib.models.environment import Environment, open_in_environment, resolve_environment
from woe_lib.models.file_formats import self_contained
from woe_lib.models.outside_code import libraries_of, runs_outside_code
from woe_lib.spec.model import ModelOptions
from woe_lib.store.files import digest, file_digest, file_digests

if TYPE_CHECKING:
    from woe_lib.models.loading import Loaded

VERSION = 2
# These say how to reach a model, and not what it answers.
_NOT_THE_MODEL = {"path", "mlflow", "timeout", "token_env", "batch_rows", "requests_per_second"}


@dataclass(frozen=True)
class UserCode:
    """A folder from which the user's modules are imported."""

    folder: Path


@dataclass(frozen=True)
class ModelSource:
    """All that a worker needs to open a model.

    digest: stands for its file, or for how it was trained or named.
    libraries: the distributions that its predictions depend on.
    kept, name: the cache folder that holds its file, and the file's name.
    code: where the code is that it runs and `digest` does not cover, such as a user's transformer.
    fresh: keeps another audit from reusing its results, where nothing vouches for that code.
    environment: the Python that it runs in, if not ours.
    senders: how many of our processes call its endpoint at once.
    """

    options: ModelOptions
    digest: str
    libraries: tuple[str, ...] = ()
    kept: Path | None = None
    name: str = ""
    code: UserCode | None = None
    fresh: str | None = None
    environment: Environment | None = None
    senders: int = 1

    @property
    def file(self) -> Path | None:
        return self.kept and self.kept / "model" / self.name

    @property
    def opaque(self) -> bool:
        """Whether it could change with no sign in anything that we hash."""
        return bool(self.code or self.options.url)

    @property
    def key(self) -> str:
        """Stands for the model in cache names."""
        stated = self.options.model_dump(mode="json", exclude=_NOT_THE_MODEL, exclude_defaults=True)
        theirs = self.environment and self.environment.versions
        return digest(self.digest, stated, versions_of(self.libraries), theirs, self.fresh)

    def open(self) -> "Loaded":
        from woe_lib.models.declared import as_declared
        from woe_lib.models.loading import load, load_python

        folder = self.code.folder if self.code else None
        if self.options.url:
            from woe_lib.models.endpoint import open_endpoint

            return open_endpoint(self.options, self.senders)
        if self.environment:
            home = folder or self.kept
            assert home is not None
            # Each such model holds a process until it is collected, and refits come by the hundred.
            gc.collect()
            return open_in_environment(self.environment, self.options, self.file, home)
        if self.file is not None:
            return as_declared(load(self.file, folder), self.options)
        assert folder is not None
        return as_declared(load_python(str(self.options.python), folder), self.options)


@dataclass(frozen=True)
class _Survey:
    libraries: list[str]
    outside_code: bool


def code_source(options: ModelOptions, folder: Path, fresh: str) -> ModelSource:
    """A model that `python` names."""
    # Like any function, it could be using any library.
    source = ModelSource(options, digest(options.python, folder), tuple(libraries_of(lambda: None)))
    return _calling_code(_in_its_environment(source, folder, None), folder, fresh)


def endpoint_source(options: ModelOptions, senders: int, epoch: str) -> ModelSource:
    """Without a `version`, its results serve only until `epoch` changes."""
    fresh = None if options.version else epoch
    return ModelSource(options, digest(options.url), fresh=fresh, senders=senders)


def load_job(options: ModelOptions, path: Path, folder: Path, fresh: str) -> Job[ModelSource]:
    """Copy the model at `path`, and see what it is made of. Its code may be in `folder`."""
    source = ModelSource(options, model_digest(path), name=path.name)
    source = _in_its_environment(source, folder, path)
    name = cache_name("load", VERSION, (), source.digest, path.name, bool(options.environment))
    read = partial(_kept, source, folder, fresh)
    return Job(name, f"load {path.name}", _copy, (source, path, folder), read, options.timeout)


def model_path(options: ModelOptions, folder: Path, scratch: Path) -> Path:
    """The model's file or folder on this machine. One from elsewhere is put in `scratch`."""
    if options.path and is_address(options.path):
        return fetch(options.path, scratch)
    if options.path:
        return self_contained(folder / Path(options.path).expanduser(), scratch)
    from woe_lib.models.loading import fetch_mlflow

    return fetch_mlflow(str(options.mlflow), scratch / "model")


def kept_file(kept: Path) -> Path:
    """The model in the output of a `load` job."""
    # A file browser may have left a hidden file beside it.
    return min((kept / "model").iterdir(), key=lambda path: path.name.startswith("."))


def model_digest(path: Path) -> str:
    """The SHA-256 of a model file, or of the list of a model folder's."""
    if not path.exists():
        raise InputError(
            f'model.path names "{path.name}", which is not in {path.parent}. '
            "Paths are relative to the spec."
        )
    return digest(file_digests(path)) if path.is_dir() else file_digest(path)


def _kept(source: ModelSource, folder: Path, fresh: str, output: Path) -> ModelSource:
    survey = read_summary(output, _Survey)
    source = replace(source, kept=output, libraries=tuple(survey.libraries))
    return _calling_code(source, folder, fresh) if survey.outside_code else source


def _in_its_environment(source: ModelSource, folder: Path, file: Path | None) -> ModelSource:
    if not source.options.environment:
        return source
    environment = resolve_environment(source.options, folder, file)
    return replace(source, environment=environment, libraries=())


def _calling_code(source: ModelSource, folder: Path, fresh: str) -> ModelSource:
    """Code cannot be hashed with all that it calls, so only a `version` lets audits share it."""
    return replace(source, code=UserCode(folder), fresh=None if source.options.version else fresh)


def _copy(output: Path, source: ModelSource, path: Path, folder: Path) -> None:
    copy = output / "model" / path.name
    copy.parent.mkdir()
    if path.is_dir():
        shutil.copytree(path, copy, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(path, copy)
    if model_digest(copy) != source.digest:
        raise InputError(f"{path.name} changed while it was being read. Run the audit again.")
    loaded: Any = replace(source, kept=output, code=UserCode(folder)).open()
    if source.environment:
        write_summary(output, _Survey([], loaded.model.runs_outside_code()))
    else:
        survey = _Survey(libraries_of(loaded.original), runs_outside_code(loaded.original))
        write_summary(output, survey)
