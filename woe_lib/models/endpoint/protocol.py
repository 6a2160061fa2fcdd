"""Defines the interface that each scoring protocol implements."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from woe_lib.models.endpoint.client import Client
from woe_lib.models.endpoint.signature import RequestColumn, Signature


class Reply(NamedTuple):
    """Holds an endpoint's reply: a value or list of values for each row, and their names if any."""

    rows: list[Any]
    names: tuple[str, ...] | None = None


class ScoringProtocol(ABC):
    """Scores rows in one server protocol. The constructor asks the endpoint for its `signature`.

    for_probabilities: advice on making this kind of server give probabilities instead of labels.
    """

    title: ClassVar[str]
    for_probabilities: ClassVar[str]
    client: Client
    signature: Signature

    @abstractmethod
    def ask(self, columns: list[RequestColumn]) -> Reply:
        """Returns the endpoint's answer for one batch of rows."""
