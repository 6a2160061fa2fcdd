"""Describes the public files that the paper uses, and generates its synthetic data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.store.files import replacing

INFORMATIVE = ["x0", "x1", "x2"]
_FEATURES = [f"x{at}" for at in range(10)]
_GENERATED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class PublicData:
    """A public data set, of which the user supplies a copy.

    `rows` is its expected length, which tells it from other files of that name. `options` go in a
    spec's `data` section.
    """

    name: str
    origin: str
    credit: str
    rows: int
    options: dict[str, Any]

    @property
    def file(self) -> str:
        return f"{self.name.lower()}.csv"


TITANIC = PublicData(
    "Titanic",
    'train.csv of the Kaggle competition "Titanic - Machine Learning from Disaster"',
    "W. Cukierski (2012)",
    891,
    {
        "target": "Survived",
        "drop": ["PassengerId", "Name", "Ticket", "Cabin"],
        "categorical": ["Pclass"],
    },
)
DIABETES = PublicData(
    "Diabetes",
    'the "Pima Indians Diabetes Database" on Kaggle',
    "NIDDK, V. Sigillito (1990)",
    768,
    {"target": "Outcome"},
)
HEART = PublicData(
    "Heart",
    "the UCI Heart Disease data for Cleveland, in Kaggle's 303-row recoding",
    "A. Janosi, W. Steinbrunn, M. Pfisterer and R. Detrano (1989)",
    303,
    {"target": "target", "categorical": ["cp", "restecg", "slope", "thal"]},
)
MOBILE = PublicData(
    "Mobile",
    'train.csv of "Mobile Price Classification" on Kaggle',
    "iabhishekofficial",
    2000,
    {"target": "price_range"},
)
CHURN = PublicData(
    "Churn",
    "Churn_Modelling.csv, the 10,000 bank customers on Kaggle",
    "Author unknown",
    10_000,
    {"target": "Exited", "drop": ["RowNumber", "CustomerId", "Surname"]},
)


def known_truth(noise: float, seed: int) -> pd.DataFrame:
    """Returns three informative columns X, seven more as (1 - noise) X W + noise E, and `label`.

    X, W and E depend on the seed alone, so only `noise` changes along a sweep.
    """
    from sklearn.datasets import make_classification

    informative, label = make_classification(
        _GENERATED_ROWS, n_features=3, n_informative=3, n_redundant=0, random_state=seed
    )
    generator = np.random.default_rng(seed)
    mixed = informative @ generator.standard_normal((3, 7))
    redundant = (1 - noise) * mixed + noise * generator.standard_normal(mixed.shape)
    return pd.DataFrame(np.hstack([informative, redundant]), columns=_FEATURES).assign(label=label)


def noisy_runs(level: float, rows: int, runs: int, seed: int) -> pd.DataFrame:
    """Returns logged runs: ten importances evenly spaced on [0, 1], noise sd 0.1 / level."""
    generator = np.random.default_rng([seed, round(level * 1000)])
    values = generator.normal(np.linspace(0, 1, 10), 0.1 / level, (rows * runs, 10))
    index = pd.MultiIndex.from_product([range(rows), range(runs)], names=["row_id", "run"])
    return pd.DataFrame(values, index, _FEATURES).reset_index()


def keep(table: pd.DataFrame, folder: Path, name: str) -> str:
    """Writes a table into `folder`, and returns the file's name. Equal tables give equal bytes."""
    file = f"{name}.parquet"
    with replacing(folder / file) as draft:
        table.to_parquet(draft, index=False)
    return file
