"""Gathers what an audit's stages have produced, for the stages that follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.aggregate import TABLES, Totals
from woe_lib.audit.stages.census import WholeTableResults
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.extract import ExtractedSets, files_of
from woe_lib.audit.weighing import Weighing
from woe_lib.checks.catalog import read_checks
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.finding import Finding
from woe_lib.hypotheses.summary import needs_more_rows
from woe_lib.models.installed import versions
from woe_lib.models.sources import ModelSource


@dataclass(frozen=True)
class AuditInputs:
    """The user's files, copied into the cache.

    `models` and `sources` are keyed as in the spec. `sources` has the checksum of each file as it
    was found. The user's own code is in `folder`.
    """

    folder: Path
    data: Data
    models: dict[str, ModelSource]
    sources: dict[str, str]
    table: WholeTable | None = None


@dataclass(frozen=True)
class Measurements:
    """An audit's totals, and all that they were made from.

    series: each explainer's counted runs, in the spec's order.
    checks: by explainer, the checks that neither its plan nor the totals hold.
    """

    data: Data
    model: CheckedModel | None
    hypotheses: Hypotheses
    series: dict[str, Series]
    tiles: list[Tile]
    extracted: list[ExtractedSets]
    checks: dict[str, list[Check]]
    totals: Totals
    whole: WholeTableResults

    @property
    def weighings(self) -> dict[str, Weighing]:
        return self.extracted[0].weighings

    @property
    def decided(self) -> bool:
        """Whether more rows could settle no result that counts or, if none counts, no result.

        An explainer needs no more rows once its reasons, or a twin's, have failed to hold.
        """
        by_name = self.hypotheses.by_name
        counted = [name for name, each in by_name.items() if each.gate]
        results = [
            (self.series[explainer].planned.options.unvaried, summary, by_name[name])
            for explainer, summaries in self.totals.summaries.items()
            for name, summary in summaries.items()
            if (name in counted or not counted) and name not in self.weighings[explainer].untested
        ]
        failed = [
            own
            for own, summary, each in results
            if summary.status == "fail" and each.about_variation
        ]
        return not any(
            own not in failed and needs_more_rows(summary, each) for own, summary, each in results
        )

    def files(self, table: str) -> list[Path]:
        """Returns the cached files that make up one of the result tables."""
        if table in TABLES:
            return [self.totals.folder / f"{table}.parquet"]
        return files_of(self.extracted, table)

    def explainer_findings(self) -> Iterator[Finding]:
        """Yields what each explainer's guards found, with the checks on its own model."""
        for name, series in self.series.items():
            planned = series.planned
            checks = read_checks(planned.folder) if planned.folder else []
            if planned.model and planned.options.model:
                checks += read_checks(planned.model.folder)
            checks += self.checks.get(name, [])
            yield from (replace(finding, explainer=name) for finding in findings_of(checks))

    def model_findings(self) -> list[Finding]:
        """Returns what the checks on the audited model found."""
        return findings_of(read_checks(self.model.folder)) if self.model else []

    def versions(self) -> dict[str, str]:
        """Returns our library versions, and each model's own, as "model.environment: pandas"."""
        audited = self.model and self.model.folder
        models = {
            f"explainers.{name}.model": model
            for name, series in self.series.items()
            if (model := series.planned.model) and model.folder != audited
        }
        found = dict(versions())
        for key, each in {"model": self.model, **models}.items():
            for library, version in each.source.own_versions.items() if each else ():
                found[f"{key}.environment: {library}"] = version
        return found

    def counted_tiles(self, explainer: str | None = None) -> list[Tile]:
        """Returns the tiles of counted runs, for one explainer or for all."""
        return [t for t in self.tiles if t.role == "counted" and explainer in (None, t.explainer)]

    def most_runs(self, explainer: str) -> int:
        """Returns the most counted runs that any row has under an explainer."""
        return max(int(tile.cells.stop.max()) for tile in self.counted_tiles(explainer))
