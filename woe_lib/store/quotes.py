"""Finds where a finding, an error or an alert quotes a person, and takes the quotation out."""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from woe_lib.text import outward

ERASED = "[erased]"
# What is said of one row, and a list of examples. Each lasts to the end of its clause.
_TO_THE_END = r'(?:"[^"]*"|[^;])*?(?=;| against |\.\s|\.?$)'
_OF_A_ROW = re.compile(rf'\b[Rr]ow "(.*?)"{_TO_THE_END}')
_EXAMPLES = re.compile(rf"(?<=such as )(?!`){_TO_THE_END}")
_QUOTED = re.compile(r'"([^"]*)"')
_EXAMPLE = re.compile(r'"([^"]*)"|[^\s,"]+')
# Earlier releases quoted the exact ends of a training range.
_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_RANGE = re.compile(rf"(?<= against ){_NUMBER} to {_NUMBER}(?=;|\.\s|\.?$)")
# A shorter id or value could as well be a count.
_DISTINCTIVE = 5


@dataclass(frozen=True)
class Quotes:
    """Recognises the person with `row_id` and `values`, or without an id, any person.

    `ids` are then those that are known, which count wherever they stand in quotation marks.
    """

    row_id: str | None = None
    values: Collection[str] = ()
    ids: Collection[str] = ()

    def without(self, message: str) -> str:
        """Returns a finding's message with what it quotes of the person replaced by `ERASED`."""
        message = _OF_A_ROW.sub(lambda m: ERASED if self.row_id in (None, m[1]) else m[0], message)
        message = _RANGE.sub(self._range, message)
        if self.row_id is None:
            message = _EXAMPLES.sub(ERASED, message)
            return _QUOTED.sub(lambda m: ERASED if m[1] in self.ids else m[0], message)
        message = _EXAMPLES.sub(lambda m: _EXAMPLE.sub(self._example, m[0]), message)
        return self._id.sub(ERASED, message)

    def found_in(self, text: str) -> bool:
        """Returns whether any text quotes the person, even if escaped as HTML or Markdown."""
        return any(
            self.without(each) != each
            or any(f'"{value}"' in each for value in self.values if len(value) >= _DISTINCTIVE)
            for each in {text, html.unescape(text).replace("\\", "")}
        )

    def _example(self, found: re.Match[str]) -> str:
        return ERASED if (found[1] or found[0]) in self.values else found[0]

    def _range(self, found: re.Match[str]) -> str:
        if self.row_id is not None and not any(end in self.values for end in found.groups()):
            return found[0]
        return "{:.6g} to {:.6g}".format(*outward(float(found[1]), float(found[2])))

    @cached_property
    def _id(self) -> re.Pattern[str]:
        assert self.row_id is not None
        own = re.escape(self.row_id)
        before = r"(?<!\w)(?<!\w[-.])" if len(self.row_id) >= _DISTINCTIVE else r"(?<=\b[Rr]ow )"
        return re.compile(rf'"{own}"|{before}{own}(?![-.]?\w)')
