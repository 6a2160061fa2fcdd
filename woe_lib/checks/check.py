"""The base of the checks whose facts are found by a cached stage."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib import import_module

from pydantic import TypeAdapter

from woe_lib.checks.finding import Finding


@dataclass(frozen=True)
class Check(ABC):
    """Facts, in fields that JSON can hold. Only they are cached, so wording is always today's."""

    @abstractmethod
    def findings(self) -> list[Finding]:
        """What the facts mean. Empty where there is nothing to say."""


def findings_of(checks: Iterable[Check]) -> list[Finding]:
    return [finding for check in checks for finding in check.findings()]


def to_json(checks: Iterable[Check]) -> str:
    return json.dumps(
        [(c.__module__.rpartition(".")[2], type(c).__name__, asdict(c)) for c in checks]
    )


def from_json(text: str | bytes) -> list[Check]:
    return [
        TypeAdapter(getattr(import_module(f"{__package__}.{module}"), name)).validate_python(facts)
        for module, name, facts in json.loads(text)
    ]
