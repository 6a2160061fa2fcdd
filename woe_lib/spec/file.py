"""Reads a spec from YAML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from woe_lib import limits
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.text_files import read_text


@dataclass(frozen=True)
class SpecFile:
    """Holds a spec and the absolute path of its file.

    `text` is the file's contents, which the audit records.
    """

    spec: Spec
    path: Path
    text: str | None = None

    @property
    def folder(self) -> Path:
        """Returns the folder that the spec's paths are relative to."""
        return self.path.parent


class _Constructor(SafeConstructor):
    """YAML 1.2's core schema has no dates: a name such as 2026-01-05 stays text."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_spec(path: Path) -> SpecFile:
    """Reads and validates a spec file. Raises InputError starting with the file's name."""
    with located(f"{path.name}: "):
        if not path.is_file():
            raise InputError(f"there is no such file in {path.absolute().parent}. Check the path.")
        if (size := path.stat().st_size) > limits.SPEC_BYTES:
            raise InputError(f"the spec has {size:,} bytes. The limit is {limits.SPEC_BYTES:,}.")
        text = read_text(path, "the spec")
        return SpecFile(Spec.parse(load_yaml(text), "the spec"), path.absolute(), text)


def load_yaml(text: str) -> Any:
    """Returns what a spec's text holds, before any validation."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        loaded = yaml.load(text)
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f"line {mark.line + 1}, column {mark.column + 1}" if mark else "the file"
        fix = "Indent with spaces, give each key once, and quote text that holds any of : # [ { * ?"
        if "\N{NO-BREAK SPACE}" in text:
            fix = "The file has no-break spaces, as pasted text often does. Retype them as spaces."
        raise InputError(f"{place} is not valid YAML: {problem}. {fix}") from None
    _check_expanded_size(loaded)
    return loaded


def _check_expanded_size(loaded: Any) -> None:
    """Raises InputError if YAML aliases expand a small file into a huge or endless one."""
    pending, seen = [loaded], 0
    while pending:
        node = pending.pop()
        if isinstance(node, dict | list):
            pending.extend(node.values() if isinstance(node, dict) else node)
            seen += len(node)
        if seen > limits.SPEC_BYTES:
            raise InputError(f"its aliases expand past {limits.SPEC_BYTES:,} values. Use fewer.")
