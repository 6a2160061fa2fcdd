"""Opens a model wherever it runs: in this Python, in another, or behind a URL.

Code outside `woe_lib.models` uses `ModelSource` and never asks which of the three it has.
"""

import gc
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import joblib
import numpy as np

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.spellings import Spellings
from woe_lib.data.read.buckets import fetch, is_address
from woe_lib.errors import InputError
from woe_lib.hashing import digest, file_digest, file_digests
from woe_lib.models.environment.resolve import Environment, resolve_environment
from woe_lib.models.file_formats import self_contained
from woe_lib.models.installed import versions_of
from woe_lib.models.outside_code import distributions_of, modules_here, runs_outside_code
from woe_lib.models.predictor import Predictor
from woe_lib.models.recipe import Recipe
from woe_lib.models.swap import answers_key, fixed_rows
from woe_lib.spec.model import ModelOptions

if TYPE_CHECKING:
    from woe_lib.models.loading import LoadedModel

# These options say how to reach a model, and not what it predicts.
_NOT_THE_MODEL = {"path", "mlflow", "timeout", "token_env", "batch_rows", "requests_per_second"}
_FINGERPRINT_ROWS = 200


@dataclass(frozen=True)
class UserCode:
    """Names a folder from which the user's modules are imported."""

    folder: Path

    @property
    def cache_key(self) -> str:
        """The folder's path, since the same `module:name` is other code in another folder."""
        return str(self.folder)


@dataclass(frozen=True, kw_only=True)
class ModelSource(ABC):
    """Holds all that a worker process needs to open a model.

    checksum: the checksum of its file, or of how it was trained or named.
    libraries: the distributions in this Python that its predictions depend on.
    file: its file or folder on this machine, if it has one.
    code: the folder with code that it runs and `checksum` does not cover.
    cache_nonce: keeps other audits from reusing its results, if it may have changed since.
    fingerprint: for a model that can change unseen, a hash of what it predicts. Until it has been
        checked, this is a value that no other audit has.
    known_inputs: its `inputs`, if they were read when it was loaded.
    """

    options: ModelOptions
    checksum: str
    libraries: tuple[str, ...] = ()
    file: Path | None = None
    code: UserCode | None = None
    cache_nonce: str | None = None
    fingerprint: str | None = None
    known_inputs: ModelInputs | None = None

    rows_are_costly: ClassVar[bool] = False
    """Whether each row that it scores loads someone's service, so that few should be sent."""

    @abstractmethod
    def open(self) -> "LoadedModel":
        """Loads the model, or connects to it."""

    def inputs(self) -> ModelInputs:
        """Returns what it records about its columns. It is opened only if that is not known."""
        return self.known_inputs or self.open().model.inputs

    @property
    def can_change_unseen(self) -> bool:
        """Whether its predictions could change with no sign in its file or its options."""
        return self.code is not None

    @property
    def unseen_part(self) -> str:
        """Names, for a message, the part of it that can change unseen."""
        named = self.options.python
        return f"model.python ({named})" if named else "Code that the model calls"

    @property
    def own_versions(self) -> dict[str, str]:
        """The library versions where it runs, if that is not this Python."""
        return {}

    @property
    def identity(self) -> str:
        """A hash of all that is known of the model without calling it."""
        stated = self.options.model_dump(mode="json", exclude=_NOT_THE_MODEL, exclude_defaults=True)
        versions = versions_of(self.libraries), self.own_versions
        return digest(self.checksum, stated, versions, self.cache_nonce)

    @property
    def cache_key(self) -> object:
        """What stands for the model in cache keys: its `identity` and its `fingerprint`."""
        return self.identity, self.fingerprint

    def calling_code(self, folder: Path, cache_nonce: str) -> Self:
        """Returns this source, marked as one that runs the user's code in `folder`.

        Code cannot be hashed with all that it calls, so only a `version` lets audits share results.
        """
        unless_versioned = None if self.options.version else cache_nonce
        return replace(
            self, code=UserCode(folder), cache_nonce=unless_versioned, fingerprint=cache_nonce
        )

    def hash_predictions(self, predictor: Predictor, training: Floats) -> str:
        """Returns a hash of what the opened model predicts for some training rows."""
        return digest(predictor(training[:_FINGERPRINT_ROWS]).astype(np.float32).tolist())

    def model_hash(self, predictions_hash: str) -> str:
        """Returns the hash that an audit records. It covers predictions if no file fixes them."""
        options = self.options
        if options.python or options.train or options.url:
            return digest(options.python or options.url, predictions_hash)
        return digest(self.checksum, predictions_hash) if self.can_change_unseen else self.checksum

    def survey(self, loaded: "LoadedModel") -> tuple[tuple[str, ...], bool]:
        """Returns the opened model's `libraries`, and whether it runs code besides theirs."""
        modules = modules_here(loaded.original)
        return distributions_of(modules), runs_outside_code(modules)

    def as_refit(self, checksum: str, file: Path) -> "ModelSource":
        """Returns the source of a refit that `save_refit` wrote to `file`."""
        return replace(self, checksum=checksum, file=file)

    def save_refit(self, out: Path, recipe: Recipe, spellings: Spellings) -> None:
        """Fits the model again and saves it. It is not changed itself."""
        from woe_lib.models.refit import refit_by_function

        if recipe.function is None:
            self._save_clone(out, recipe, spellings)
        else:
            assert self.code is not None
            refit_by_function(self._for_fitting().model, recipe, spellings, self.code.folder, out)

    def _for_fitting(self) -> "LoadedModel":
        return self.open()

    def _save_clone(self, out: Path, recipe: Recipe, spellings: Spellings) -> None:
        from woe_lib.models.refit import refit

        joblib.dump(
            refit(self.open().original, *recipe[:4], spellings, recipe.weights, recipe.settings),
            out,
        )


@dataclass(frozen=True, kw_only=True)
class LocalSource(ModelSource):
    """A model that runs in our own Python, from its file or from `options.python`."""

    def open(self) -> "LoadedModel":
        from woe_lib.models.declared import as_declared
        from woe_lib.models.loading import load, load_python

        folder = self.code.folder if self.code else None
        if self.file is not None:
            return as_declared(load(self.file, folder), self.options)
        assert folder is not None
        return as_declared(load_python(str(self.options.python), folder), self.options)


@dataclass(frozen=True, kw_only=True)
class EnvironmentSource(ModelSource):
    """A model that runs in a Python of its own."""

    environment: Environment
    shares_worker: bool = False
    """Whether it takes turns in one process with the model's refits, which come by the hundred."""

    def open(self) -> "LoadedModel":
        from woe_lib.models.environment.opening import open_in_environment

        home = self.code.folder if self.code else self.file and self.file.parent.parent
        assert home is not None
        # Each such model holds a process until it is collected.
        gc.collect()
        # The user's modules are imported once in a process, so only the same code may share it.
        sharing = digest(self.code and self.code.cache_key, self.cache_nonce, self.options.version)
        return open_in_environment(
            self.environment, self.options, self.file, home, sharing if self.shares_worker else None
        )

    @property
    def own_versions(self) -> dict[str, str]:
        return dict(self.environment.versions)

    def survey(self, loaded: "LoadedModel") -> tuple[tuple[str, ...], bool]:
        model: Any = loaded.model
        return (), runs_outside_code(model.worker.call("modules"))

    def as_refit(self, checksum: str, file: Path) -> Self:
        return replace(self, checksum=checksum, file=file, shares_worker=True)

    def _for_fitting(self) -> "LoadedModel":
        return replace(self, shares_worker=True).open()

    def _save_clone(self, out: Path, recipe: Recipe, spellings: Spellings) -> None:
        from woe_lib.models.refit import refit_in_environment

        refit_in_environment(
            self._for_fitting().model, *recipe[:4], out, spellings, recipe.weights, recipe.settings
        )


@dataclass(frozen=True, kw_only=True)
class EndpointSource(ModelSource):
    """A model behind a URL. `senders` is how many of our processes call it at once."""

    senders: int = 1

    rows_are_costly = True

    def open(self) -> "LoadedModel":
        from woe_lib.models.endpoint import open_endpoint

        return open_endpoint(self.options, self.senders)

    @property
    def can_change_unseen(self) -> bool:
        return True

    @property
    def unseen_part(self) -> str:
        return "The endpoint"

    def hash_predictions(self, predictor: Predictor, training: Floats) -> str:
        # An endpoint's replicas differ in their last digits, which this hash leaves out.
        return answers_key(predictor(fixed_rows(training)))

    def as_refit(self, checksum: str, file: Path) -> ModelSource:
        options = ModelOptions.parse({"path": file.name, "timeout": self.options.timeout}, "model")
        return LocalSource(
            options=options,
            checksum=checksum,
            file=file,
            code=self.code,
            libraries=distributions_of(None),
        )


@dataclass(frozen=True)
class Caller:
    """What a source needs to know of the command that opens it.

    cache_nonce: a value that no other command has.
    resume_id: a value that only a rerun of this command, after a failure, shares.
    workers: how many processes may call the model at once.
    """

    cache_nonce: str = ""
    resume_id: str = ""
    workers: int = 1


def source_of(
    options: ModelOptions, folder: Path, file: Path | None, caller: Caller
) -> ModelSource:
    """Returns the source for a spec's model. `file` comes from `fetch_model`.

    A model with a file is taken to run code from the spec's `folder` until a survey shows not.
    """
    if options.url:
        return EndpointSource(
            options=options,
            checksum=digest(options.url),
            cache_nonce=None if options.version else caller.resume_id,
            fingerprint=caller.cache_nonce,
            senders=caller.workers,
        )
    checksum = model_checksum(file) if file else digest(options.python, folder)
    source: ModelSource
    if options.environment:
        environment = resolve_environment(options, folder, file)
        source = EnvironmentSource(
            options=options, checksum=checksum, file=file, environment=environment
        )
    else:
        source = LocalSource(
            options=options, checksum=checksum, file=file, libraries=distributions_of(None)
        )
    return source.calling_code(folder, caller.cache_nonce)


def fetch_model(options: ModelOptions, folder: Path, scratch: Path) -> Path | None:
    """Returns the model's file or folder, if it has one. A remote one is put in `scratch`."""
    if options.path and is_address(options.path):
        return fetch(options.path, scratch)
    if options.path:
        return self_contained(folder / Path(options.path).expanduser(), scratch)
    if options.mlflow:
        from woe_lib.models.loading import fetch_mlflow

        return fetch_mlflow(options.mlflow, scratch / "model")
    return None


def model_checksum(path: Path) -> str:
    """Returns the SHA-256 of a model file, or of the list of a model folder's checksums."""
    if not path.exists():
        raise InputError(
            f'model.path names "{path.name}", which is not in {path.parent}. '
            "Paths are relative to the spec."
        )
    return digest(file_digests(path)) if path.is_dir() else file_digest(path)
