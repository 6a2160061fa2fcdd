"""Defines the parts of an experiment, and the sizes that all experiments share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from woe_lib.flows.paper.claims import Claim
from woe_lib.flows.paper.datasets import PublicData

FOREST = {"train": "random_forest"}
LIME = {"method": "lime"}
KERNEL_SHAP = {"method": "kernel_shap"}
STABILITY = {"stability": {"reference": "mean", "tau": 0.8}}


@dataclass(frozen=True)
class Sizes:
    """The paper's sample sizes and grids. It omits `noises` and `widths`, so those are ours."""

    rows: int = 50
    runs: int = 50
    noises: tuple[float, ...] = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9, 1)
    widths: tuple[float, ...] = (0.25, 0.5, 0.75, 1.5)
    samples: tuple[int, ...] = (100, 200, 300, 500, 1000, 2000, 3000, 5000)
    levels: tuple[float, ...] = (0.5, 1, 1.5, 2)
    run_counts: tuple[int, ...] = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100)


@dataclass(frozen=True)
class Setup:
    """The settings of one `woe paper` command.

    `data` is the folder of public files, if one was given. Specs and generated data go in `folder`.
    """

    data: Path | None
    folder: Path
    splits: int
    sizes: Sizes = Sizes()

    def has(self, dataset: PublicData) -> bool:
        """Returns whether the user supplied the data set's file."""
        return self.data is not None and (self.data / dataset.file).is_file()

    def section(self, dataset: PublicData) -> dict[str, Any]:
        """Returns the `data` section of a spec that reads the data set."""
        assert self.data is not None
        return {"training": str(self.data / dataset.file), **dataset.options}


@dataclass(frozen=True)
class Case:
    """One audit of one split. `subject` and `level` label its results.

    `spec` lacks what every audit shares: the name, the seed and the sizes.
    """

    subject: str
    spec: dict[str, Any] = field(repr=False)
    level: float | None = None


@dataclass(frozen=True)
class Experiment:
    """One experiment of the paper, with its audits and its claims.

    `cases(setup, split)` yields the audits, except those whose data file is missing.
    """

    name: str
    title: str
    datasets: tuple[PublicData, ...]
    cases: Callable[[Setup, int], Iterator[Case]]
    claims: tuple[Claim, ...]
