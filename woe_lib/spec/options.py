"""Defines the base class of every group of options, and words its validation errors."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from woe_lib.errors import InputError, suggest


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Names = Annotated[list[str], BeforeValidator(_as_list)]


class Options(BaseModel):
    """Holds frozen options, and refuses unknown keys. A key left empty takes its default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(
                    f'has an unknown key "{key}". {suggest(str(key), cls.model_fields)}'
                )
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def parse(cls, given: Any, subject: str) -> Self:
        """Returns the validated options, or raises InputError. `subject` names the whole input."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(_sentence(error, subject)) from None


def _sentence(error: ValidationError, subject: str) -> str:
    first, *others = error.errors()
    # Every union here is discriminated by a tag in angle brackets, which is not part of the key.
    key = ".".join(str(part) for part in first["loc"] if not str(part).startswith("<")) or subject
    if first["type"] == "value_error":
        return f"{key} {first['ctx']['error']}"
    if first["type"] == "missing":
        return f"{key} is missing. Add it."
    wanted = first["msg"].replace("Input should", "It must")
    if first["type"] in ("model_type", "dict_type"):
        wanted = "It must be a set of `key: value` pairs"
    given = "empty" if first["input"] is None else repr(first["input"])[:80]
    more = f" ({len(others)} more to mend after this one.)" if others else ""
    return f"{key} is {given}. {wanted}.{more}"
