"""What the stages have produced, as a flow gathers it."""

from dataclasses import dataclass
from pathlib import Path

from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.extract import Extracted
from woe_lib.audit.stages.load import ModelSource
from woe_lib.checks.check import Check
from woe_lib.models.installed import versions


@dataclass(frozen=True)
class Inputs:
    """The user's files, now in the cache. `models` and `sources` go by their keys in the spec.

    `sources` has a hash of each file as it was found. The user's own code is in `folder`.
    """

    folder: Path
    data: Data
    models: dict[str, ModelSource]
    sources: dict[str, str]


@dataclass(frozen=True)
class Measured:
    """What an audit's totals were made from.

    series: each explainer's counted runs, in the spec's order.
    checks: by explainer, those that neither its plan nor the totals hold.
    """

    data: Data
    model: Examined | None
    hypotheses: Hypotheses
    series: dict[str, Series]
    tiles: list[Tile]
    extracted: list[Extracted]
    checks: dict[str, list[Check]]

    def versions(self) -> dict[str, str]:
        """Ours, and those in each model's environment, as in "model.environment: pandas"."""
        audited = self.model and self.model.folder
        models = {
            f"explainers.{name}.model": model
            for name, series in self.series.items()
            if (model := series.planned.model) and model.folder != audited
        }
        found = dict(versions())
        for key, each in {"model": self.model, **models}.items():
            if each and (environment := each.subject.model.environment):
                for library, version in environment.versions.items():
                    found[f"{key}.environment: {library}"] = version
        return found

    def counted_tiles(self, explainer: str | None = None) -> list[Tile]:
        return [t for t in self.tiles if t.role == "counted" and explainer in (None, t.explainer)]

    def most_runs(self, explainer: str) -> int:
        return max(int(tile.cells.stop.max()) for tile in self.counted_tiles(explainer))
