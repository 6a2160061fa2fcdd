"""Taking a copy of the user's model, so that every worker, and a later replay, has the same one."""

import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from woe_lib.audit.jobs import Job, Session
from woe_lib.errors import InputError
from woe_lib.spec.model import ModelOptions
from woe_lib.store.files import digest, file_digest, file_digests

if TYPE_CHECKING:
    from woe_lib.models.loading import Loaded

_OUTSIDE = "runs-outside-code"


@dataclass(frozen=True)
class ModelSource:
    """Where a worker finds the model: `file` in the cache, or `python` code in `folder`.

    `key` stands for its content in cache names. With `outside_code` it also runs code that `key`
    does not cover, such as a transformer of the user's own.
    """

    key: str
    folder: Path
    file: Path | None = None
    python: str | None = None
    outside_code: bool = False

    def open(self) -> "Loaded":
        from woe_lib.models.loading import load, load_python

        if self.file is not None:
            return load(self.file, self.folder)
        return load_python(str(self.python), self.folder)


def keep_model(options: ModelOptions, folder: Path, session: Session) -> ModelSource:
    if options.python:
        return python_source(options, folder)
    if options.path:
        return _copied(folder / Path(options.path).expanduser(), folder, session)
    from woe_lib.models.loading import fetch_mlflow

    with tempfile.TemporaryDirectory() as scratch:
        return _copied(fetch_mlflow(str(options.mlflow), Path(scratch) / "model"), folder, session)


def python_source(options: ModelOptions, folder: Path) -> ModelSource:
    # Code cannot be hashed with all that it calls, so without a version no two audits share a key.
    key = digest(options.python, folder, options.version or uuid.uuid4().hex)
    return ModelSource(key, folder, python=options.python, outside_code=True)


def kept_source(kept: Path, folder: Path) -> ModelSource:
    """The model in the output of a `load` job."""
    # A file browser may have left a hidden file beside it.
    file = min((kept / "model").iterdir(), key=lambda path: path.name.startswith("."))
    return ModelSource(model_digest(file), folder, file, outside_code=(kept / _OUTSIDE).exists())


def model_digest(path: Path) -> str:
    """The SHA-256 of a model file, or of the list of a model folder's."""
    if not path.exists():
        raise InputError(
            f'model.path names "{path.name}", which is not in {path.parent}. '
            "Paths are relative to the spec."
        )
    return digest(file_digests(path)) if path.is_dir() else file_digest(path)


def _copied(path: Path, folder: Path, session: Session) -> ModelSource:
    key = model_digest(path)
    job = Job("load", f"load {path.name}", (key, path.name), _copy, (path, key, folder))
    return kept_source(session.one("Loading the model", job), folder)


def _copy(output: Path, path: Path, key: str, folder: Path) -> None:
    from woe_lib.models.loading import load
    from woe_lib.models.outside_code import runs_outside_code

    copy = output / "model" / path.name
    copy.parent.mkdir()
    if path.is_dir():
        shutil.copytree(path, copy, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(path, copy)
    if model_digest(copy) != key:
        raise InputError(f"{path.name} changed while it was being read. Run the audit again.")
    if runs_outside_code(load(copy, folder).original):
        (output / _OUTSIDE).touch()
