"""Adding the rows up: verdicts with intervals, segments, and the measures beside WoE."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.analysis import lines_of
from woe_lib.audit.cache.stage import Job, cache_name, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages import result_lines
from woe_lib.audit.stages.extract import Extracted
from woe_lib.audit.stages.plan import Planned
from woe_lib.checks.explainers import UnusedReasons
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import hypothesis_findings, nothing_tested
from woe_lib.checks.result import Setting
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.summary import SUMMARY_COLUMNS, Sample, Summary, summarise
from woe_lib.remedies.hints import Adviser, Leads, setting_of
from woe_lib.stats.disagreement import MEASURES
from woe_lib.stats.looks import RUN_LOOKS
from woe_lib.stats.stability import dispersion, stability_scores
from woe_lib.store.schemas import matrix_of, write_lines, write_tables

VERSION = 2
_LINE_TABLES = (
    "verdicts",
    "segments",
    "reasons",
    "forecast",
    "dispersion",
    "feature_stability",
    "disagreement",
)
TABLES = (*_LINE_TABLES, "audited_rows")

_Line = dict[str, Any]


@dataclass(frozen=True)
class _Facts:
    summaries: dict[str, dict[str, Summary]]
    leads: dict[str, dict[str, Leads]]
    unused: dict[str, UnusedReasons]


@dataclass(frozen=True)
class Totals:
    """`folder` has a file for each of `TABLES`. The rest go by explainer, then hypothesis."""

    folder: Path
    summaries: dict[str, dict[str, Summary]]
    settings: dict[str, dict[str, Setting]]
    unused: dict[str, UnusedReasons]

    def findings(self, hypotheses: Hypotheses) -> list[Finding]:
        found: list[Finding] = []
        for explainer, summaries in self.summaries.items():
            for name, summary in summaries.items():
                setting = self.settings[explainer][name]
                found += hypothesis_findings(summary, hypotheses.by_name[name], setting)
            if summaries:
                found += [
                    replace(f, explainer=explainer) for f in self.unused[explainer].findings()
                ]
        return [*nothing_tested(found), *found]

    def decided(self, hypotheses: Hypotheses) -> bool:
        """Whether more rows could settle no result that counts, or if none counts, no result."""
        counted = [name for name, each in hypotheses.by_name.items() if each.gate]
        return not any(
            not summary.sample.whole
            and not self.settings[explainer][name].untested
            and summary.status in ("warn", "skipped")
            for explainer, summaries in self.summaries.items()
            for name, summary in summaries.items()
            if name in counted or not counted
        )


def aggregate_job(
    extracted: list[Extracted], planned: list[Planned], hypotheses: Hypotheses, data: Data
) -> Job[Totals]:
    # A refit may use a feature that the audited model does not.
    unused = {
        each.name: each.model.summary.unused_features
        for each in planned
        if each.model and not (each.options.vary and each.options.vary.model)
    }
    ranges = [each.folder.name for each in extracted]
    hypotheses = replace(hypotheses, references={})
    adviser = Adviser(extracted, hypotheses, data, not any(each.plan.slopes for each in planned))
    inputs = (ranges, data.folder.name, unused, hypotheses.auto_rows, adviser.groupable)

    def read(folder: Path) -> Totals:
        facts, weighings = read_summary(folder, _Facts), extracted[0].weighings
        audit = (planned, hypotheses, data.summary())
        settings = {
            each.name: {
                name: setting_of(each, name, weighings[each.name], leads, *audit)
                for name, leads in facts.leads[each.name].items()
            }
            for each in planned
        }
        return Totals(folder, facts.summaries, settings, facts.unused)

    name = cache_name("aggregate", VERSION, ["scipy"], inputs)
    return Job(name, "aggregate WoE", _aggregate, (adviser, unused), read)


def explainer_shares(files: list[Path], explainer: str) -> Floats:
    """(row, feature), from `shares` files."""
    return np.asarray(matrix_of(lines_of(files, ["shares"], explainer=explainer)["shares"]))


def _aggregate(output: Path, adviser: Adviser, unused: dict[str, list[str] | None]) -> None:
    extracted, hypotheses, data = adviser.extracted, adviser.hypotheses, adviser.data
    weighings, about = extracted[0].weighings, data.summary()
    whole = about.sampling is not None and about.rows >= about.sampling.available
    tables: dict[str, list[_Line]] = defaultdict(list)
    facts = _Facts({e: {} for e in weighings}, {e: {} for e in weighings}, {})
    grouping, segments = hypotheses.grouping, data.frame("segments")
    evidence_files = [each.folder / "evidence.parquet" for each in extracted]
    for e, (explainer, weighing) in enumerate(weighings.items()):
        sample = Sample(whole, hypotheses.auto_rows, RUN_LOOKS[0] if weighing.sequential else None)
        ever_selected = np.zeros((1, len(grouping.features)), dtype=bool)
        for h, (name, hypothesis) in enumerate(hypotheses.of(explainer).items()):
            names = {"explainer": explainer, "hypothesis": name}
            read = partial(lines_of, evidence_files, explainer=explainer, hypothesis=name)
            evidence, matched = read(SUMMARY_COLUMNS), _matched(extracted, e, h)
            frequency = _joined(extracted, "frequency", e, h)
            grouped = frequency if hypothesis.grouping == grouping else grouping.apply(frequency)
            ever_selected = ever_selected | (grouped > 0)
            summary = summarise(evidence, matched, hypothesis, sample)
            facts.summaries[explainer][name] = summary
            forecast: list[_Line] = []
            if weighing.forecast and weighing.samples and name not in weighing.untested:
                by_row = _joined(extracted, "forecast", e, h)
                forecast += result_lines.forecast(by_row, weighing.samples, summary, hypothesis)
            leads = adviser.leads(explainer, hypothesis, summary, read, forecast)
            facts.leads[explainer][name] = leads
            lines = {
                "verdicts": [result_lines.terms(hypothesis) | result_lines.counts(summary)],
                "segments": result_lines.by_segment(
                    segments, evidence, matched, hypothesis, sample
                ),
                "reasons": result_lines.by_feature(
                    hypothesis.features, frequency=frequency.mean(axis=0)
                ),
                "forecast": forecast,
            }
            for table, found in lines.items():
                tables[table] += [names | line for line in found]

        shares = explainer_shares([r.folder / "shares.parquet" for r in extracted], explainer)
        spread = result_lines.by_feature(
            grouping.features, share=shares.mean(0), dispersion=dispersion(shares)
        )
        tables["dispersion"] += [{"explainer": explainer} | line for line in spread]
        tables["feature_stability"].append({"explainer": explainer, **stability_scores(shares)})
        selecting = _rows_selecting(unused.get(explainer), grouping, ever_selected)
        facts.unused[explainer] = UnusedReasons(selecting, len(shares))

    tables["disagreement"] = list(
        _disagreement(extracted, list(weighings), hypotheses.compared_reasons)
    )
    for name in _LINE_TABLES:
        write_lines(output / f"{name}.parquet", name, tables[name])
    write_tables(
        output / "audited_rows.parquet", "audited_rows", [result_lines.audited_rows(data, segments)]
    )
    write_summary(output, facts)


def _joined(extracted: list[Extracted], *name: str | int) -> Any:
    """One array over all rows."""
    return np.concatenate([each.array(*name) for each in extracted])


def _matched(extracted: list[Extracted], explainer: int, hypothesis: int) -> Bools:
    """(row, run), and false past a row's own count."""
    parts = [each.array("matched", explainer, hypothesis) for each in extracted]
    most = max(part.shape[1] for part in parts)
    return np.concatenate([np.pad(part, [(0, 0), (0, most - part.shape[1])]) for part in parts])


def _rows_selecting(
    unused: list[str] | None, grouping: Grouping, selected: Bools
) -> dict[str, int] | None:
    """For each feature made only of unused columns, the number of rows that selected it."""
    if unused is None:
        return None
    idle = set(unused)
    return {
        feature: int(selected[:, at].sum())
        for at, (feature, members) in enumerate(
            zip(grouping.features, grouping.members, strict=True)
        )
        if idle.issuperset(grouping.columns[member] for member in members)
    }


def _disagreement(extracted: list[Extracted], explainers: list[str], top_k: int) -> Iterator[_Line]:
    for (a, first), (b, second) in combinations_with_replacement(enumerate(explainers), 2):
        means = pd.DataFrame(_joined(extracted, "disagreement", a, b), columns=MEASURES).mean()
        yield {"explainer": first, "other": second, "top_k": top_k, **means.to_dict()}
