"""Builds an environment from a requirements file, once, in the user's cache."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from woe_lib.errors import InputError

_ASKS_FOR_PYTHON = re.compile(r"^[# \t]*python[ \t]*==?[ \t]*(\d+\.\d+)[.\d*]*[ \t]*$", re.M | re.I)
_INCLUDES = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)", re.M)
_LOCAL_PACKAGE = re.compile(r"(?:^|\s)([\w./-]+\.(?:whl|tar\.gz|zip))\s*$", re.M)
# A version with no wheel for the Python at hand would compile for minutes, and then fail.
_NEVER_COMPILED = ("numpy", "scipy", "pandas", "scikit-learn")
_WHOLE = "woe-built"

_log = logging.getLogger(__name__)


def build_environment(
    requirements: Path, python: str | None = None, first: Sequence[str] = ()
) -> Path:
    """Returns the Python of an environment with those requirements, building it if need be.

    Its version is the one that the file asks for, or else `python`, or else ours. The
    requirements in `first` are installed beforehand, as MLflow does its build dependencies.
    """
    text = _text(requirements)
    asked = _ASKS_FOR_PYTHON.search(text)
    version = ".".join(str(asked[1] if asked else python or sys.version).split(".")[:2])
    stated = [each.encode() for each in (version, *first)]
    key = hashlib.sha256(b"\0".join([*stated, *_contents(requirements, set())]))

    def make(folder: Path) -> None:
        _log.warning("Building an environment from %s with Python %s.", requirements.name, version)
        _run(
            [_uv(), "venv", "--no-project", "--python", _interpreter(version), folder],
            f"model.environment needs Python {version}, which is not installed and cannot be "
            "fetched. Put it on PATH, or install micromamba or conda",
        )
        wheels = [f"--only-binary={name}" for name in _NEVER_COMPILED]
        for wanted in filter(None, ["\n".join(first), _ASKS_FOR_PYTHON.sub("", text)]):
            _run(
                [_uv(), "pip", "install", "--python", folder, *wheels, "--requirements", "-"],
                f"model.environment cannot be built from {requirements.name} with Python "
                f"{version}. Older libraries need an older Python, which a line such as "
                "`# python==3.9` asks for",
                given=wanted,
                within=requirements.parent,
            )

    return _once(_cache() / "environments" / key.hexdigest()[:16], make)


def last_lines(text: str) -> str:
    """Returns the last lines of a program's output, indented for an error message."""
    return "\n".join(f"  {line}" for line in text.strip().splitlines()[-12:])


def _text(requirements: Path) -> str:
    raw = requirements.read_bytes()
    # PowerShell writes the output of `pip freeze` as UTF-16.
    text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n")


def _contents(requirements: Path, seen: set[Path]) -> Iterator[bytes]:
    """Yields the bytes of the file, of those it includes, and of packages that it names by path."""
    seen.add(requirements.resolve())
    text = _text(requirements)
    yield text.encode()
    for name in _LOCAL_PACKAGE.findall(text):
        if (package := requirements.parent / name).is_file():
            yield package.read_bytes()
    for name in _INCLUDES.findall(text):
        if (included := requirements.parent / name).is_file() and included.resolve() not in seen:
            yield from _contents(included, seen)


def _interpreter(version: str) -> str | Path:
    """Returns an installed Python, or else conda-forge's, or else the version for uv to fetch."""
    if sys.version.startswith(f"{version}."):
        return sys.executable
    find = [_uv(), "python", "find", "--no-project", "--system", f"cpython@{version}"]
    if found := subprocess.run(find, capture_output=True, text=True).stdout.strip():
        return found
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        return version

    def make(folder: Path) -> None:
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run(
            [
                conda,
                "create",
                "--yes",
                "--quiet",
                "--prefix",
                folder,
                *channel,
                f"python={version}",
            ],
            f"model.environment needs Python {version}, which conda-forge did not supply. "
            "Install it, and put it on PATH",
        )

    return _once(_cache() / "pythons" / version, make)


def _once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Returns the Python in `folder`, first calling `make` unless a finished build is there.

    Environments cannot be moved into place, so a marker file says that a build is complete.
    """
    python = folder / "bin" / "python"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not ((folder / _WHOLE).exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / _WHOLE).touch()
    return python


def _run(
    command: list[str | Path], refusal: str, given: str = "", within: Path | None = None
) -> None:
    done = subprocess.run(
        command, input=given, cwd=within, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        said = re.sub(r"://[^/\s]*@", "://", last_lines(done.stderr or done.stdout))
        raise InputError(f"{refusal}. {Path(command[0]).name} said:\n{said}")


def _uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "woe-audit"
