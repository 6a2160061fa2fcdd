"""What a scoring protocol provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from woe_lib.models.endpoint.client import Client
from woe_lib.models.endpoint.signature import RequestColumn, Signature


class Answer(NamedTuple):
    """rows: a value or a list of values for each row. names: those values', if they have any."""

    rows: list[Any]
    names: tuple[str, ...] | None = None


class Protocol(ABC):
    """The constructor asks the endpoint for its `signature`.

    for_probabilities: how to make this kind of server give them in place of labels.
    """

    title: ClassVar[str]
    for_probabilities: ClassVar[str]
    client: Client
    signature: Signature

    @abstractmethod
    def ask(self, columns: list[RequestColumn]) -> Answer:
        """Score one batch."""
