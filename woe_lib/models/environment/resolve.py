"""Resolves `model.environment` to a Python and the versions that are installed for it."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from woe_lib.errors import InputError
from woe_lib.models.environment.build import build_environment, last_lines
from woe_lib.spec.model import RECORDED, ModelOptions

_OLDEST = (3, 8)
_SECONDS = 120
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
# Any Python can run this, so that one which is too old is told so.
_SURVEY = """
import json, platform, sys
del sys.path[0]
found = []
if sys.version_info >= (3, 8):
    from importlib.metadata import distributions
    found = [(one.metadata["Name"], one.version) for one in distributions()]
print("\\n" + json.dumps([platform.python_version(), found]))
"""
_OURS = ("PYTHONPATH", "PYTHONHOME", "PYTHONSAFEPATH", "VIRTUAL_ENV")
_SETTINGS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


@dataclass(frozen=True)
class Environment:
    """Names a model's Python. `versions` covers "python" and each installed distribution."""

    python: Path
    versions: dict[str, str] = field(hash=False)


def resolve_environment(
    options: ModelOptions, folder: Path, model_file: Path | None
) -> Environment:
    """Returns the environment that `options` names, building it if need be."""
    given = str(options.environment)
    python = _recorded(model_file) if given == RECORDED else _named(given, folder)
    return Environment(python, _versions(python))


def variables(python: Path) -> dict[str, str]:
    """Returns our environment variables for `python`, less those that lead to our libraries."""
    kept = {name: value for name, value in os.environ.items() if name not in _OURS}
    return {**kept, **_SETTINGS, "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()])}


def _named(given: str, folder: Path) -> Path:
    # Not resolved: a virtual environment's Python is a link to one without its libraries.
    path = (folder / Path(given).expanduser()).absolute()
    if not path.exists():
        raise InputError(
            f'model.environment names "{given}", which is not in {path.parent}. Give an '
            "environment's folder, a Python or a requirements file. Paths are relative to the spec."
        )
    if path.is_dir():
        if not (path / "bin" / "python").exists():
            raise InputError(
                f"model.environment names the folder {path}, which has no working bin/python. "
                "Name the top folder of a virtual or conda environment."
            )
        return path / "bin" / "python"
    if path.suffix in (".yml", ".yaml"):
        raise InputError(
            f"model.environment names {path.name}, but only pip's requirements files are built. "
            f"Run `conda env create --prefix scoring --file {path.name}`, and name that folder."
        )
    runs = os.access(path, os.X_OK) and path.suffix not in (".txt", ".in", ".lock")
    return path if runs or _PYTHON.fullmatch(path.name) else build_environment(path)


def _recorded(model: Path | None) -> Path:
    if model is None or not (model / "requirements.txt").is_file():
        raise InputError(
            "model.environment is `recorded`, but the model is not an MLflow folder with a "
            "requirements.txt. Give an environment's folder, a Python or a requirements file."
        )
    flavors = YAML(typ="safe").load(model / "MLmodel")["flavors"]
    python = flavors.get("python_function", {}).get("python_version")
    return build_environment(model / "requirements.txt", python, _build_dependencies(model))


def _build_dependencies(model: Path) -> list[str]:
    """Returns what MLflow installs first. Older libraries import from its setuptools."""
    if not (file := model / "python_env.yaml").is_file():
        return []
    try:
        return [*map(str, YAML(typ="safe").load(file).get("build_dependencies") or ())]
    except (YAMLError, AttributeError, TypeError) as error:
        raise InputError(
            f"model.environment is `recorded`, but {file} is not as MLflow writes it. Log the "
            "model again, or name a requirements file."
        ) from error


def _versions(python: Path) -> dict[str, str]:
    try:
        done = subprocess.run(
            [python, "-c", _SURVEY],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=variables(python),
            timeout=_SECONDS,
        )
        version, found = json.loads(done.stdout.strip().rpartition("\n")[2])
    except (OSError, subprocess.TimeoutExpired, ValueError) as error:
        said = last_lines(done.stderr) if isinstance(error, ValueError) else f"  {error}"
        raise InputError(
            f"model.environment leads to {python}, which does not run as a Python. Name one that "
            f"does, or a requirements file that ends in .txt.\n{said}".rstrip()
        ) from error
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        raise InputError(
            f"model.environment has Python {version}, and the oldest that works is 3.8. "
            "Install the model's libraries in a newer one."
        )
    # Of two with one name, the first on the path is the one that is imported.
    named = {re.sub(r"[-_.]+", "-", name).lower(): own for name, own in reversed(found) if name}
    versions = {"python": version, **dict(sorted(named.items()))}
    if "numpy" not in versions:
        raise InputError(
            f"model.environment leads to {python}, which has no NumPy, so no model runs there. "
            "Name the environment that production uses."
        )
    return versions
