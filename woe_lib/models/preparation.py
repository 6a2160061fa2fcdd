"""Finds by trial how a model is to be called, and holds that to its owner's plain call.

The plain call gives the whole model the file as pandas reads it, with nothing converted. It is
taken unless the levels that the model knows, or its failure, show that it was fitted otherwise.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.checks.models import ColumnsConverted, Need, PlainCall
from woe_lib.data.columns.spellings import GAP_WORDS, Spellings
from woe_lib.errors import InputError
from woe_lib.models.calls import ModelError
from woe_lib.models.converting import Converting, convert
from woe_lib.models.doubts import OF_NUMBERS, PLAIN, Doubt, conversions_for, doubts_about
from woe_lib.models.model import Model
from woe_lib.models.saved_versions import blaming_versions
from woe_lib.models.trials import (
    NO_SUCH_LEVEL,
    attempt,
    depends_on_batch,
    knows,
    recorded,
    rows_apart,
    spread,
    with_cells,
)

Reading = frozenset[Doubt]
"""The doubts whose conversions are applied."""

# A model's recorded levels settle these, in each call.
_LEFT_TO_LEVELS = ("spelled", "gap_words", "nones", *OF_NUMBERS)
_ROUNDING = 1e-5
_MOST_LEVELS = 20
_UNHEARD_OF = "unheard of"


def prepare(model: Model, training: pd.DataFrame, spellings: Spellings | None = None) -> Model:
    """Returns the model to use from now on, ready to predict on frames like `training`."""
    doubts = doubts_about(training, spellings or {}, typed=model.takes_frames)
    with blaming_versions(model.saved_versions):
        if doubts or model.takes_frames:
            return _Trial(model, training, doubts).prepared()
        model.prepare(training)
        return model


class _Trial:
    """Tries readings of the training data on a model, and keeps what the trials show."""

    def __init__(self, model: Model, training: pd.DataFrame, doubts: list[Doubt]) -> None:
        self._model, self._training, self._doubts = model, training, doubts
        self._probe = spread(training)
        self._needs: dict[Need, list[str]] = {}
        self._undecided: list[str] = []
        self._whole = False

    def prepared(self) -> Model:
        """Returns the model, wrapped in the conversions that it turned out to need."""
        self._drop_recorded()
        reading = first = self._first_that_works()
        self._drop_recorded()
        for doubt in self._doubts:
            wanted = self._wants(doubt, reading)
            reading = reading | {doubt} if wanted else reading - {doubt}
        if reading != first:
            self._model.prepare(self._read(self._training, reading))
        self._hold_to_plain_call(self._read(self._probe, reading))

        needs = {need: names for need, names in self._needs.items() if names}
        checks: list[Check] = [ColumnsConverted(needs)] if needs else []
        if self._undecided or self._whole:
            checks.append(PlainCall(self._undecided, self._whole))
        self._model.float32 |= "single" in self._needs
        conversions = conversions_for(self._doubts, reading)
        return (
            Converting(self._model, conversions, checks) if conversions or checks else self._model
        )

    def _read(self, frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
        return convert(frame, conversions_for(self._doubts, reading))

    def _drop_recorded(self) -> None:
        open_to = [doubt for doubt in self._doubts if doubt.need in _LEFT_TO_LEVELS]
        known = recorded(self._model, self._probe, (doubt.column for doubt in open_to))
        settled = {doubt for doubt in open_to if doubt.column in known}
        numeric = self._model.inputs.numeric
        settled |= {own for own in open_to if own.need in OF_NUMBERS and own.column in numeric}
        self._doubts = [doubt for doubt in self._doubts if doubt not in settled]

    def _first_that_works(self) -> Reading:
        """Returns the first reading under which the model predicts, called in some way."""
        ours, failures = self._model, list[InputError]()
        for model in (ours, *ours.other_calls(self._probe.shape[1])):
            # An array would only hide wrong names and types from the model's own checks.
            refused = any(isinstance(own, ModelError) and own.refused_values for own in failures)
            if refused and model.by_position() and not ours.by_position():
                continue
            for reading in dict.fromkeys(self._readings(one_by_one=model is ours)):
                probe = self._read(self._probe, reading)
                try:
                    model.prepare(self._read(self._training, reading))
                    model.predict(probe)
                except InputError as failure:
                    failures.append(failure)
                    whole = model.plain_call(probe) if isinstance(failure, ModelError) else None
                    if whole is None or attempt(whole, probe) is None:
                        continue
                    model, self._whole = whole, True
                self._model = model
                return reading
        text = [name for name, column in self._probe.items() if column.dtype.kind == "O"]
        every_level = spread(self._training, covering=map(str, text))
        if len(every_level) > len(self._probe) and attempt(ours, every_level) is not None:
            raise depends_on_batch("it fails unless they hold every category.") from failures[0]
        raise failures[0]

    def _readings(self, *, one_by_one: bool) -> Iterator[Reading]:
        """Yields the plain reading, and then others that differ from it more and more."""
        plain = frozenset(doubt for doubt in self._doubts if doubt.need in PLAIN)
        needs = [*dict.fromkeys(doubt.need for doubt in self._doubts)]
        alike = [
            plain ^ {doubt for doubt in self._doubts if doubt.need in changed}
            for size in range(len(needs) + 1)
            for changed in combinations(needs, size)
        ]
        yield from alike
        singles = [doubt for doubt in self._doubts if doubt.need != "single"] if one_by_one else []
        dates = {doubt for doubt in singles if doubt.need == "dates"}
        for start in (plain, frozenset[Doubt](), plain | dates):
            yield from (start ^ {doubt} for doubt in singles)

    def _wants(self, doubt: Doubt, reading: Reading) -> bool:
        """Returns whether to apply a conversion, and notes it if it bears on the model's scores."""
        if doubt.cells:
            wanted, matters = self._by_levels(doubt, reading)
        elif doubt.need in OF_NUMBERS:
            wanted = matters = self._by_numbers(doubt, reading)
        else:
            without = self._read(self._probe, reading - {doubt}) if doubt in reading else None
            wanted = matters = without is not None and (
                doubt.need == "single" or attempt(self._model, without) is None
            )
        if wanted and matters and doubt.column not in self._needs.setdefault(doubt.need, []):
            self._needs[doubt.need].append(doubt.column)
        if wanted and doubt.need == "digits" and doubt.column in self._needs.get("whole", ()):
            self._needs["whole"].remove(doubt.column)
        return wanted

    def _by_levels(self, doubt: Doubt, reading: Reading) -> tuple[bool, bool]:
        """Returns whether the model wants some cells converted, and whether it can tell."""
        model, name = self._model, doubt.column
        probe = with_cells(self._probe, name, doubt.cells)
        kept, changed = (self._read(probe, own) for own in (reading - {doubt}, reading | {doubt}))
        as_kept, as_changed = attempt(model, kept), attempt(model, changed)
        if as_kept is None and as_changed is None:
            return doubt in reading, False
        if as_kept is None or as_changed is None:
            return as_kept is None, True
        if not rows_apart(as_kept, as_changed):
            return doubt.need in PLAIN, False

        if recorded(model, kept, [name]):
            known = knows(model, kept if doubt.need == "gap_words" else changed, name)
            return known != (doubt.need == "gap_words"), True

        def scored(word: str) -> Floats | None:
            return attempt(model, with_cells(kept, name, [word]))

        # An encoder that refuses unknown levels knows both, and a word is then no gap.
        if (unknown := scored(NO_SUCH_LEVEL)) is None:
            return doubt.need != "gap_words", True
        kept_known, changed_known = rows_apart(as_kept, unknown), rows_apart(as_changed, unknown)
        if doubt.need == "nones" and not changed_known:
            return False, True
        # One that hashes its levels takes any of them, and so shows nothing.
        if (other := scored(_UNHEARD_OF)) is not None and rows_apart(unknown, other):
            wanted = undecided = doubt.need in PLAIN
        elif doubt.need == "gap_words":
            # Beside empty cells, the word may be a level all the same: the first, which is often
            # the reference, or one of several that the model has no use for.
            column = self._training[name]
            levels = sorted(map(str, column.dropna().unique())) if column.hasnans else []
            others = (scored(own) for own in levels[:_MOST_LEVELS] if own not in GAP_WORDS)
            wanted = not kept_known
            undecided = wanted and (
                doubt.cells[0] in levels[:1]
                or any(own is not None and not rows_apart(own, unknown) for own in others)
            )
        elif doubt.need == "nones":
            # Where NaN is known too, one part of the model may know None and another not.
            wanted, undecided = not kept_known, bool(kept_known)
        elif doubt.need == "spelled":
            wanted, undecided = changed_known >= kept_known, False
        else:
            # Blank text sorts first, so it too may be the reference.
            wanted, undecided = True, not changed_known
        self._undecided += [name] * undecided
        return wanted, True

    def _by_numbers(self, doubt: Doubt, reading: Reading) -> bool:
        """Returns whether the model knows whole numbers only once they are converted."""
        model, name = self._model, doubt.column
        probe = spread(self._training, covering=[name])
        if doubt.need == "whole":  # One gap among the audited rows makes floats of them all.
            probe = probe.astype({name: float})
        kept, changed = (self._read(probe, own) for own in (reading - {doubt}, reading | {doubt}))
        if (as_changed := attempt(model, changed)) is None:
            return doubt in reading and attempt(model, kept) is None
        if (as_kept := attempt(model, kept)) is None:
            return True
        rows = np.abs(as_kept - as_changed).max(axis=1) > _ROUNDING * np.abs(as_kept).max()
        # Arithmetic too can tell NA from NaN, so gaps count only once a lookup has shown itself.
        if name not in self._needs.get("whole", ()):
            rows &= probe[name].notna().to_numpy()
        if not rows.any():
            return False
        unknown, other = (
            attempt(model, with_cells(kept, name, [word])) for word in (NO_SUCH_LEVEL, _UNHEARD_OF)
        )
        if unknown is not None and other is not None and not rows_apart(unknown, other):
            kept_known, changed_known = (
                rows_apart(own[rows], unknown[rows]) > 0 for own in (as_kept, as_changed)
            )
            if kept_known != changed_known:
                return changed_known
        self._undecided.append(name)
        return False

    def _hold_to_plain_call(self, probe: pd.DataFrame) -> None:
        """Calls the whole model from now on, if that scores otherwise than our reading of it."""
        if self._whole or (whole := self._model.plain_call(probe)) is None:
            return
        ours, theirs = attempt(self._model, probe), attempt(whole, probe)
        if theirs is None or (ours is not None and ours.shape != theirs.shape):
            return
        if ours is None or rows_apart(theirs, ours, _ROUNDING):
            self._model, self._whole = whole, True
