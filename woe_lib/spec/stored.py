"""Converts options to and from the form in which an audit records them.

A key that format 1 lacks is left out while it has its default. So a spec that has not been edited
keeps its text and its hash across releases, and no report says that it changed.
"""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_json

OptionsT = TypeVar("OptionsT", bound=BaseModel)

_FORMAT_1_KEYS = {
    "Spec": "name data model output rows runs seed explainers hypotheses baseline schedule "
    "timezone notify",
    "DataOptions": "training audit target id drop missing columns categorical groups segments "
    "expectations",
    "ModelOptions": "train params path python version mlflow",
    "HypothesisOptions": "reference top_k tau match sign prior against importance min_agreement "
    "confidence tolerance gate",
    "MethodOptions": "method engine background resample_background samples kernel_width_factor "
    "discretizer sample_around_instance num_features l1_reg function version path",
    "Notify": "webhook_env",
}


def as_stored(options: BaseModel) -> dict[str, Any]:
    """Returns the options as JSON values, omitting keys newer than format 1 at their default."""
    kinds = (kind.__name__ for kind in type(options).__mro__)
    old = next((_FORMAT_1_KEYS[kind] for kind in kinds if kind in _FORMAT_1_KEYS), "").split()
    fields, dumped = type(options).model_fields, options.model_dump(mode="json")
    kept = {}
    for key, value in options:
        if key in old or value != fields[key].get_default(call_default_factory=True):
            kept[key] = _nested(value, dumped[key])
    if kept.get("url"):
        kept["url"] = without_key(kept["url"])
    return {key: kept[key] for key in (*(k for k in old if k in kept), *kept)}


def without_key(url: str) -> str:
    """Returns an address as it is stored: with no value of its query, as any may be a key."""
    address, mark, query = url.partition("?")
    named = (part.partition("=") for part in query.split("&") if mark)
    return (
        address
        + mark
        + "&".join(f"{name}=HIDDEN" if value else "HIDDEN" for name, _, value in named)
    )


def from_stored(kind: type[OptionsT], stored: dict[str, Any]) -> OptionsT:
    """Returns the options that `as_stored` recorded, without validating them."""
    fields = kind.model_fields
    values = {key: _restored(fields[key].annotation, value) for key, value in stored.items()}
    return kind.model_construct(**values)


def _restored(annotation: Any, value: Any) -> Any:
    """Turns a mapping into the options class of the annotation that has all of its keys."""
    if not isinstance(value, dict):
        return value
    if get_origin(annotation) is dict:
        return {key: _restored(get_args(annotation)[1], item) for key, item in value.items()}
    for kind in _options_classes(annotation):
        if value.keys() <= kind.model_fields.keys():
            return from_stored(kind, value)
    return value


def _options_classes(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _options_classes(argument)


def as_json(stored: dict[str, Any]) -> str:
    """Returns stored options as JSON text."""
    return to_json(stored).decode()


def _nested(value: Any, dumped: Any) -> Any:
    if isinstance(value, BaseModel):
        return as_stored(value)
    if isinstance(value, dict) and isinstance(dumped, dict):
        inner = {key: item for key, item in value.items() if isinstance(item, BaseModel)}
        return dumped | {key: as_stored(item) for key, item in inner.items()}
    return dumped
