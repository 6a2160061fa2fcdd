"""Finds by trial how a model is to be called, and holds that to its owner's plain call.

The plain call gives the whole model the file as pandas reads it, with nothing converted. It is
taken unless the levels that the model knows, or its failure, show that it was fitted otherwise.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, cycle, islice

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.checks.models import ColumnsConverted, Need, PlainCall
from woe_lib.data.columns.spellings import GAP_WORDS, OVERRULED, Spellings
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
    watched,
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
    with blaming_versions(model.saved_versions):
        return ReadingTrial(model, training, spellings or {}).prepared()


class ReadingTrial:
    """Tries readings of the training data on a model, and keeps what the trials show."""

    def __init__(self, model: Model, training: pd.DataFrame, spellings: Spellings) -> None:
        self._model, self._training, self._spellings = model, training, spellings
        self._doubts = doubts_about(training, spellings, typed=model.takes_frames)
        self._probe = spread(training)
        self._reading: Reading = frozenset()
        self._needs: dict[Need, list[str]] = {}
        self._undecided: list[Doubt] = []
        self._whole = False

    @property
    def undecided(self) -> list[tuple[str, Need]]:
        """The columns and needs that the trials had to guess about."""
        return [*dict.fromkeys((doubt.column, doubt.need) for doubt in self._undecided)]

    def overruling(self, guesses: Collection[tuple[str, Need]]) -> Model:
        """Returns the prepared model with some of those guesses the other way."""
        turned = {own for own in self._undecided if (own.column, own.need) in guesses}
        return Converting(self._model, conversions_for(self._doubts, self._reading ^ turned))

    def prepared(self) -> Model:
        """Returns the model, wrapped in the conversions that it turned out to need."""
        if not (self._doubts or self._model.takes_frames):
            self._model.prepare(self._training)
            return self._model
        self._drop_recorded()
        first = self._first_that_works()
        self._drop_recorded()
        if (reading := self._revised(first)) != first:
            # While one column was misread, the model may have had no use for another.
            reading = self._revised(reading)
            self._model.prepare(self._read(self._training, reading))
        self._reading = reading
        self._hold_to_plain_call(self._read(self._probe, reading))

        needs = {need: names for need, names in self._needs.items() if names}
        checks: list[Check] = [ColumnsConverted(needs)] if needs else []
        if self._undecided or self._whole:
            checks.append(PlainCall([own.column for own in self._undecided], self._whole))
        self._model.float32 |= "single" in self._needs
        conversions = conversions_for(self._doubts, reading)
        return (
            Converting(self._model, conversions, checks) if conversions or checks else self._model
        )

    def _revised(self, reading: Reading) -> Reading:
        """Returns the reading with each doubt in turn decided by trial."""
        self._needs, self._undecided = {}, []
        for doubt in self._doubts:
            reading = reading | {doubt} if self._wants(doubt, reading) else reading - {doubt}
        return reading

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
        # A model that fails on NaN may want None, and would take a word such as NA unnoticed.
        needs = sorted(dict.fromkeys(own.need for own in self._doubts), key="nones".__ne__)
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
        overruled = self._spellings.get(doubt.column, {}).get(OVERRULED) or ""
        if doubt in self._undecided and doubt.need in overruled.split():
            wanted, matters = not wanted, True
        if wanted and matters and doubt.column not in self._needs.setdefault(doubt.need, []):
            self._needs[doubt.need].append(doubt.column)
        if wanted and doubt.need == "digits" and doubt.column in self._needs.get("whole", ()):
            self._needs["whole"].remove(doubt.column)
        return wanted

    def _by_levels(self, doubt: Doubt, reading: Reading) -> tuple[bool, bool]:
        """Returns whether the model wants some cells converted, and whether it can tell."""
        model, name, need = self._model, doubt.column, doubt.need
        probe, column, others = self._probe, self._training[name], reading - {doubt}
        company = []
        if need == "nones":  # It acts on the text and the gaps that the other conversions leave.
            earlier = frozenset(own for own in others if own.column == name)
            probe, others = self._read(probe, earlier), others - earlier
            column = self._read(self._training[[name]], earlier)[name]
            if is_numeric_dtype(column) or not column.hasnans:
                return False, False
            # pandas turns None into NaN in a column of text, though not in one of nothing else.
            company = column.dropna().head(1).tolist()

        def having(cells: Sequence[str | None], own: Reading = others) -> pd.DataFrame:
            repeated = [*company, *islice(cycle(cells), len(probe))]
            return self._read(with_cells(probe, name, repeated), own)

        def scores_as(word: str, outputs: Floats) -> bool:
            own = attempt(model, having([word]))
            return own is not None and not rows_apart(outputs, own)

        kept, changed = having(doubt.cells), having(doubt.cells, others | {doubt})
        (as_kept, met), (as_changed, met_changed) = watched(model, kept), watched(model, changed)
        if as_kept is None and as_changed is None:
            return doubt in reading, False
        if as_kept is None or as_changed is None:
            return as_kept is None, True
        matters = rows_apart(as_kept, as_changed) > 0
        if met.unknown != met_changed.unknown:
            return met_changed.unknown < met.unknown, matters
        if not matters:
            return need in PLAIN, False
        if recorded(model, kept, [name]):
            known = knows(model, kept if need == "gap_words" else changed, name)
            return known != (need == "gap_words"), True

        unknown, made_up = watched(model, having([NO_SUCH_LEVEL]))
        if unknown is None or made_up.unknown > met.unknown:
            # It knows both, and a word is then no gap. Where no imputer takes NaN away, it was
            # fitted on a mix of that and None, which the file has lost.
            undecided = need == "nones" and 0 < met.gaps == met_changed.gaps
            self._undecided += [doubt] * undecided
            return need != "gap_words" and not undecided, True

        def is_filled(gaps: Floats) -> bool:
            return any(scores_as(str(own), gaps) for own in column.mode().head(_MOST_LEVELS))

        def may_hide_a_level() -> bool:
            levels = sorted({*map(str, column.dropna().unique())} - GAP_WORDS)[:_MOST_LEVELS]
            return self._moves_in_steps(reading) or any(scores_as(own, unknown) for own in levels)

        kept_known, changed_known = rows_apart(as_kept, unknown), rows_apart(as_changed, unknown)
        if need == "nones" and not changed_known:
            # An imputer fills NaN whether or not it met any, and lets None through.
            wanted, undecided = False, is_filled(as_kept) and may_hide_a_level()
        elif (other := attempt(model, having([_UNHEARD_OF]))) is not None and rows_apart(
            unknown, other
        ):
            # One that hashes its levels takes any of them, and so shows nothing.
            wanted, undecided = need in PLAIN, True
        elif need == "gap_words":
            # Where gaps have another source, the word may be a level all the same: the first, which
            # is often the reference, or one that the model has no use for.
            wanted = not kept_known
            undecided = (
                wanted
                and (column.hasnans or is_filled(as_changed))
                and (
                    doubt.cells[0] == min(map(str, column.dropna().unique()), default=None)
                    or may_hide_a_level()
                )
            )
        elif need == "nones":
            # Where NaN is known too, one part of the model may know None and another not.
            wanted, undecided = not kept_known, bool(kept_known)
        elif need == "spelled":
            wanted, undecided = changed_known >= kept_known, False
        else:
            # Blank text sorts first, so it too may be the reference.
            wanted, undecided = True, not changed_known
        self._undecided += [doubt] * undecided
        return wanted, True

    def _moves_in_steps(self, reading: Reading) -> bool:
        """Returns whether slight changes leave most scores as they are, as with trees."""
        probe = self._probe
        floats = probe.select_dtypes("floating")
        slight = {str(name): own * 1.0001 for name, own in floats.items() if (own % 1 > 0).any()}
        if not slight:
            return False
        before, after = (
            attempt(self._model, self._read(own, reading))
            for own in (probe, probe.assign(**slight))
        )
        return (
            before is not None
            and after is not None
            and rows_apart(before, after, 0) < len(probe) / 10
        )

    def _by_numbers(self, doubt: Doubt, reading: Reading) -> bool:
        """Returns whether the model knows numbers only once they are converted."""
        model, name = self._model, doubt.column
        probe = spread(self._training, covering=[name])
        if doubt.need == "whole":  # One gap among the audited rows makes floats of them all.
            probe = probe.astype({name: float})
        kept, changed = (self._read(probe, own) for own in (reading - {doubt}, reading | {doubt}))
        as_changed, met_changed = watched(model, changed)
        if as_changed is None:
            return doubt in reading and attempt(model, kept) is None
        as_kept, met = watched(model, kept)
        if as_kept is None or met.unknown != met_changed.unknown:
            return as_kept is None or met_changed.unknown < met.unknown
        rows = np.abs(as_kept - as_changed).max(axis=1) > _ROUNDING * np.abs(as_kept).max()
        # Arithmetic too can tell NA from NaN, so gaps count only once a lookup has shown itself.
        if name not in self._needs.get("whole", ()):
            rows &= probe[name].notna().to_numpy()
        if not rows.any():
            return False
        unknown, other = (
            attempt(model, with_cells(kept, name, [word])) for word in (NO_SUCH_LEVEL, _UNHEARD_OF)
        )
        hashes = unknown is not None and other is not None and rows_apart(unknown, other) > 0
        if unknown is not None and other is not None and not hashes:
            kept_known, changed_known = (
                rows_apart(own[rows], unknown[rows]) > 0 for own in (as_kept, as_changed)
            )
            if kept_known != changed_known:
                return changed_known
        if doubt.need == "digits" and not hashes:
            # Code that reads a cell's digits takes 7 and "7" alike. Arithmetic makes "77" of one.
            text = kept[name].astype(object).map(str, na_action="ignore").astype("str")
            as_text = attempt(model, kept.assign(**{name: text}))
            if as_text is None or rows_apart(as_kept, as_text, _ROUNDING):
                return False
        self._undecided.append(doubt)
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
