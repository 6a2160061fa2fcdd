"""Reads a run's parameters, as Prefect's form or the command line gives them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from prefect import get_client, get_run_logger
from prefect.runtime import deployment
from pydantic import WithJsonSchema

from woe_lib.errors import InputError, located
from woe_lib.spec.file import SpecFile, read_spec
from woe_lib.store.layout import Store

# A number box drops what is not a number, and the run would then quietly use the spec's value.
Typed = Annotated[int | str | None, WithJsonSchema({"type": ["string", "integer", "null"]})]


_PARSED: ContextVar[SpecFile | None] = ContextVar("parsed", default=None)


@contextmanager
def parsed(source: SpecFile) -> Iterator[None]:
    """Makes `spec_at` return `source` inside the block, so the flow does not read it again."""
    token = _PARSED.set(source)
    try:
        yield
    finally:
        _PARSED.reset(token)


def spec_at(path: Path) -> SpecFile:
    """Returns the spec that `parsed` supplied, or else reads the one at `path`."""
    return _PARSED.get() or read_spec(path)


def text_boxes(schema: dict[str, Any]) -> dict[str, Any]:
    """Returns the schema with each optional parameter as one text box, not a union's two tabs."""
    for field in schema["properties"].values():
        if field.get("default", "") is None:
            field.pop("anyOf", None)
            field.update(type="string")
            del field["default"]
    return schema


def filled_in(typed: Mapping[str, int | str | None]) -> dict[str, str]:
    """Returns the parameters that are not empty, as text."""
    texts = {key: str(value).strip() for key, value in typed.items() if value is not None}
    return {key: text for key, text in texts.items() if text}


def with_overrides(source: SpecFile, given: dict[str, str]) -> SpecFile:
    """Returns the spec with the run's parameters applied."""
    changes: dict[str, Any] = {key: _as_meant(text) for key, text in given.items()}
    if "data" in given:
        changes["data"] = dict(source.spec.data) | {"audit": given["data"]}
    with located("the run's parameter "):
        spec = source.spec.changed(**changes) if changes else source.spec
    if spec.seed != source.spec.seed and spec.model and spec.model.train:
        get_run_logger().warning(
            f"seed is {spec.seed}, not the spec's {source.spec.seed}. With model.train that also "
            "holds out other rows and trains another model."
        )
    return replace(source, spec=spec)


def _as_meant(typed: str) -> str:
    """Returns typed text in lower case, and a number such as 1,000 without its commas."""
    text = typed.lower()
    return text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text


def check_store(store: Store, given: Path | None) -> None:
    """Raises InputError if a deployed run would create a store other than its deployment's."""
    if store.exists or not deployment.id:
        return
    with get_client(sync_client=True) as client:
        usual = client.read_deployment(deployment.id).parameters.get("store")
    if Store.open(usual).root != store.root:
        raise InputError(
            f'the run\'s parameter store is "{given}", where there is no store, so this audit '
            f'would have no history. The deployment\'s is "{usual or "woe-store"}". To start '
            "another, run `woe audit --store` there once."
        )
