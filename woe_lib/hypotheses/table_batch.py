"""Judges some consecutive rows of the audited table, with their letters, under each hypothesis."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.census import Census
from woe_lib.hypotheses.codes import Codebook, Vocabulary
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.judging import RowsToJudge, RowVerdicts, mask, reference_for
from woe_lib.hypotheses.letters import LetterFault, Letters, letter_cells
from woe_lib.hypotheses.references import mean_reference
from woe_lib.hypotheses.table import feature_sets
from woe_lib.run_array import RunArray
from woe_lib.spec.hypotheses import ColumnsReference
from woe_lib.stats.matching import coverage
from woe_lib.stats.verdicts import NOT_APPLICABLE, SUPPORTED, Tally

FAULT_COLUMNS = ["row_id", "fault", "reason", "told", "should_be_told", "explainer", "hypothesis"]
_MOST_STATED = 50
_SIGNS = ("positive", "negative", "absolute")


@dataclass(eq=False)
class TableBatch:
    """Some rows, and the faults that have been found in their letters so far.

    rows, cells: their features, and the other columns that the spec names.
    meets: marks those that meet `data.where`.
    references: those that are the same for every row, by hypothesis.
    due: given the rows with no letter, marks those that should have one. None if it is not known.
    """

    ids: pd.Series
    rows: pd.DataFrame
    cells: pd.DataFrame
    meets: Bools
    hypotheses: Mapping[str, Hypothesis]
    references: Mapping[str, Ints]
    codebook: Codebook
    due: Callable[[Bools], Bools | None]
    _lines: list[tuple[object, ...]] = field(default_factory=list)

    def explained(self, explain: Callable[[pd.DataFrame], tuple[Floats, Floats]]) -> RunArray:
        """Returns one run of each row that meets `data.where` or has a letter. Others get zeros."""
        wanted = np.any([self.meets, *(~each.blank for each in self._letters.values())], axis=0)
        values, predictions = np.zeros((len(wanted), 1, self.rows.shape[1])), np.zeros(len(wanted))
        if wanted.any():
            values[wanted, 0], predictions[wanted] = explain(self.rows[wanted])
        return RunArray(
            values=values, predictions=predictions, deterministic=np.ones(len(wanted), bool)
        )

    def reasons(self, runs: RunArray, hypothesis: Hypothesis) -> Bools:
        """Returns the reasons of the rows that meet `data.where`, as (row, feature)."""
        return mask(mean_reference(runs.values, hypothesis, runs.predictions)) & self.meets[:, None]

    def census(
        self, explainer: str, name: str, runs: RunArray | None, unused: Collection[str]
    ) -> Census:
        """Counts the rows that break a hypothesis. `runs` is None unless the explainer is exact."""
        if self.hypotheses[name].kind == "columns":
            return self._of_letters(explainer, name, runs)
        hypothesis, nowhere = self.hypotheses[name], np.zeros(len(self.ids), dtype=bool)
        computed, tested, untested = nowhere, nowhere, nowhere
        if runs is not None:
            verdicts = _judged(runs, hypothesis, self.references.get(name)).verdicts
            tested = self.meets & (verdicts != NOT_APPLICABLE)
            computed, untested = tested & (verdicts != SUPPORTED), self.meets & ~tested
        if hypothesis.options.match != "excludes":
            return Census(
                _tally(tested, computed, untested), runs is not None, computed=int(computed.sum())
            )
        columns = hypothesis.prohibited
        idle = {*unused, *hypothesis.others} - dict(hypothesis.made_from).keys()
        unusable = [column for column in columns if column in idle]
        faults, lettered, unread = list[LetterFault](), nowhere, nowhere
        for key, letters in self._letters.items():
            own = [*letters.prohibited(columns)]
            self._record(own, letters, explainer, name, self._should_be_told(key, runs, computed))
            faults, lettered = faults + own, lettered | ~letters.blank
            unread = unread | letters.unreadable
        failed = computed | self._having(faults)
        needs_no_rows = set(columns) <= set(unusable)
        if needs_no_rows:
            tested, untested = self.meets, nowhere
        tally = _tally(
            (tested | lettered) & ~unread, failed, (untested & ~lettered) | (unread & ~failed)
        )
        census = Census(tally, runs is not None, needs_no_rows, unusable, int(lettered.sum()))
        return replace(self._with_faults(census, faults), computed=int(computed.sum()))

    def fault_lines(self) -> pd.DataFrame:
        """Returns a line for each fault found, with the `FAULT_COLUMNS`."""
        return pd.DataFrame(self._lines, columns=FAULT_COLUMNS, dtype=object)

    @cached_property
    def _letters(self) -> dict[str, Letters]:
        others = [column for each in self.hypotheses.values() for column in each.others]
        return {
            name: Letters.read(
                letter_cells(self.cells, each.options.reference),
                Vocabulary(each.grouping, self.codebook.codes, others),
            )
            for name, each in self.hypotheses.items()
            if isinstance(each.options.reference, ColumnsReference)
        }

    def _of_letters(self, explainer: str, name: str, runs: RunArray | None) -> Census:
        hypothesis, letters = self.hypotheses[name], self._letters[name]
        due = self.due(letters.blank)
        untested = letters.blank & (due is None)
        due = np.zeros_like(untested) if due is None else due
        faults = [*letters.plain_faults(self.rows, self.codebook.medians, due)]
        census = Census(Tally(0, 0), runs is not None, letters=int((~letters.blank).sum()))
        if runs is not None:
            issued = letters.reference()
            judged = _judged(runs, hypothesis, issued)
            matched = judged.matched[:, 0] | issued.all(axis=1)
            faults += letters.faults_against(judged.mean, matched, self._having(faults))
            differing = ~matched & issued.any(axis=1)
            shorter = differing & (mask(issued) < mask(judged.selected[:, 0])).any(axis=1)
            shorter &= (mask(issued) <= mask(judged.selected[:, 0])).all(axis=1)
            differing &= ~shorter
            covered = coverage(judged.shares, mask(judged.selected), mask(issued))[differing]
            fits = _other_set_ups(runs, hypothesis, issued) if differing.any() else {}
            census = replace(
                census,
                computed=int(differing.sum()),
                shorter=int(shorter.sum()),
                fits=fits,
                coverage=float(covered.sum()),
            )
        self._record(faults, letters, explainer, name, self._should_be_told(name, runs))
        failed = self._having(faults)
        census = replace(census, tally=_tally(~letters.blank | failed, failed, untested))
        return self._with_faults(census, faults)

    def _should_be_told(
        self, name: str, runs: RunArray | None, barred: Bools | None = None
    ) -> Callable[[Ints], list[list[str] | None]]:
        """There is no right letter for the `barred` rows, whose real reasons are prohibited."""

        def of(rows: Ints) -> list[list[str] | None]:
            if runs is None:
                return [None] * len(rows)
            hypothesis = self.hypotheses[name]
            places = mean_reference(runs.values[rows], hypothesis, runs.predictions[rows])
            named = feature_sets(places, hypothesis.features).to_pylist()
            told = zip(rows, self.codebook.as_told(named, self.rows.iloc[rows]), strict=True)
            return [None if barred is not None and barred[row] else own for row, own in told]

        return of

    def _record(
        self,
        faults: list[LetterFault],
        letters: Letters,
        explainer: str,
        name: str,
        should: Callable[[Ints], list[list[str] | None]],
    ) -> None:
        if len(rows := np.flatnonzero(self._having(faults))):
            right, ids = dict(zip(rows.tolist(), should(rows), strict=True)), self.ids.tolist()
            self._lines += [
                (ids[row], fault, reason, letters.told(row), right[row], explainer, name)
                for fault, reason, own in faults
                for row in own.tolist()
            ]

    def _having(self, faults: Iterable[LetterFault]) -> Bools:
        found = np.zeros(len(self.ids), dtype=bool)
        for each in faults:
            found[each.rows] = True
        return found

    def _with_faults(self, census: Census, faults: list[LetterFault]) -> Census:
        faults, stated = [each for each in faults if len(each.rows)], Counter[str]()
        for fault, reason, rows in faults:
            if fault in ("prohibited", "unknown"):
                stated[str(reason)] += len(rows)
        kinds = {each.fault for each in faults}
        counts = {
            kind: int(self._having(f for f in faults if f.fault == kind).sum()) for kind in kinds
        }
        commonest = dict(stated.most_common(_MOST_STATED))
        meanings = (each for letters in self._letters.values() for each in letters.meanings)
        about = {each.text: [*each.columns] for each in meanings if each.text in commonest}
        return replace(census, faults=counts, stated=commonest, about=about)


def _judged(runs: RunArray, hypothesis: Hypothesis, given: Ints | None) -> RowVerdicts:
    return RowsToJudge.of(runs, hypothesis, reference_for(runs, hypothesis, given)).judge()


def _tally(tested: Bools, failed: Bools, untested: Bools) -> Tally:
    return Tally(int((tested & ~failed).sum()), int(failed.sum()), 0, int(untested.sum()))


def _other_set_ups(runs: RunArray, hypothesis: Hypothesis, issued: Ints) -> dict[str, int]:
    """Counts the letters that match a neighbour's reasons, or the row's own under another sign."""
    lettered = np.flatnonzero(issued.any(axis=1))
    own, letters = runs.take(lettered), issued[lettered]
    tried = {
        "row before": (hypothesis, np.roll(letters, -1, 0)),
        "row after": (hypothesis, np.roll(letters, 1, 0)),
    }
    for sign in set(_SIGNS) - {hypothesis.options.sign}:
        options = hypothesis.options.model_copy(update={"sign": sign})
        tried[sign] = (replace(hypothesis, options=options), letters)
    return {name: int(_judged(own, *each).matched.sum()) for name, each in sorted(tried.items())}
