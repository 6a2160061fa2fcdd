"""Draws a table and a model of it from a grammar, and holds our scores to the model's own.

python -m support.grammar 2000      (in tests/, prints the counts of right, refused and wrong)
"""

import sys
import warnings
from collections import Counter
from contextlib import nullcontext
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn
from sklearn import ensemble, preprocessing
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from support import zoo
from woe_lib.audit.model_on_data import predictor_for
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import choose_features, locate, read_features
from woe_lib.data.columns.spellings import changed_levels, merged_levels
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_alone, check_variants
from woe_lib.models.settling import settled_by_log
from woe_lib.spec.data import DataOptions

ROWS = 120
LEVELS = {
    "text": ["own", "rent", "family"],
    "padded": [" own", " rent", " family"],
    "gap word": ["own", "NA", "rent"],
    "gap words": ["None", "own", "null", "rent"],
    "blank": ["own", " ", "rent"],
    "two spellings": ["own", " own", "rent"],
    "digits": ["01", "02", "x1"],
    "leading zeros": ["01", "02", "10"],
    "codes": [30, 10, 20, 40],
    "ranks": [3, 1, 2],
}


class Means(TransformerMixin, BaseEstimator):
    """An encoder that we cannot see into. Gaps have a mean of their own, and new levels get 0."""

    def fit(self, rows, y):
        target = pd.Series(np.asarray(y) - 0.123)
        self.means_ = [target.groupby(keys).mean().to_dict() for keys in self._keys(rows)]
        return self

    def transform(self, rows):
        pairs = zip(self.means_, self._keys(rows), strict=True)
        return np.array([[means.get(key, 0.0) for key in keys] for means, keys in pairs]).T

    def get_feature_names_out(self, names=None):
        return np.array([f"mean{j}" for j in range(len(self.means_))], dtype=object)

    def _keys(self, rows):
        def key(cell):
            return (
                "gap"
                if pd.isna(cell)
                else repr(str(cell) if isinstance(cell, str) else float(cell))
            )

        return [np.array([*map(key, own.tolist())]) for _, own in pd.DataFrame(rows).items()]


class Opaque(ClassifierMixin, BaseEstimator):
    """A wrapper that we have never heard of."""

    def __init__(self, inner):
        self.inner = inner

    def fit(self, rows, y):
        self.inner_ = clone(self.inner).fit(rows, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, rows):
        return self.inner_.predict_proba(rows)

    def predict(self, rows):
        return self.inner_.predict(rows)


class Drawn(NamedTuple):
    """`choices` are the rules that were used, and `causes` the words of any true refusal."""

    model: object
    expected: np.ndarray
    file: Path
    choices: list[str]
    causes: list[str]


class Grammar:
    def __init__(self, seed, form):
        self.rng, self.form, self.choices = np.random.default_rng(seed), form, []
        self.hidden = self.native = False

    def pick(self, *options):
        self.choices.append(chosen := options[self.rng.integers(len(options))])
        return chosen

    def draw(self, folder):
        frame, y = self.table()
        file = folder / f"table.{self.form}"
        if self.form == "csv":
            frame.to_csv(file, index=False)
            if self.pick("read back", "read back", "in memory") == "read back":
                frame = pd.read_csv(file, float_precision="round_trip")
        typed = self.pick("as read", "category", "category", "ordered", "None")
        for name in self.categories:
            if typed == "None" and frame[name].dtype == "str":
                frame[name] = pd.Series(frame[name].to_numpy(object, na_value=None), dtype=object)
            elif typed in ("category", "ordered"):
                levels = frame[name].dropna().drop_duplicates()
                ordered = typed == "ordered" and name == self.categories[0]
                frame[name] = pd.Categorical(frame[name], levels, ordered)
        if self.form == "parquet":
            frame.to_parquet(file)
        self.typed = typed
        output = self.pick("arrays", "arrays", "arrays", "pandas")
        with (
            sklearn.config_context(transform_output=output) if output == "pandas" else nullcontext()
        ):
            model = self.wrapped().fit(frame, y)
            if self.pick("bare", "bare", "bare", "frozen") == "frozen":
                model = CalibratedClassifierCV(FrozenEstimator(model), cv=2).fit(frame, y)
            expected, causes = model.predict_proba(frame), []
            # With pandas output, an imputer leaves None as it is only in a batch of nothing else.
            for gaps in (frame[name].isna() for name in self.categories):
                if (
                    typed == "None"
                    and gaps.any()
                    and not _repeats(model, frame[gaps], expected[gaps])
                ):
                    causes.append("according to the rows that are sent with it")
        # Blank text is a second spelling only of a gap.
        if "two spellings" in self.choices or ("blank", "gaps") in pairwise(self.choices):
            causes.append("differ only in spaces")
        if "digits" in self.choices and (self.hidden or "hidden" in self.choices):
            causes.append("list it in data.categorical")
        coded = {"codes", "ranks", "leading zeros"} & {*self.choices}
        if self.hidden and self.native and (self.form == "csv" or coded):
            causes.append("`category` type")
        return Drawn(model, expected, file, self.choices, causes)

    def table(self):
        rng, columns, score = self.rng, {}, 0
        self.categories = ["home", "plan"][: rng.integers(1, 3)]
        for name in self.categories:
            levels = LEVELS[self.pick(*LEVELS, "text", "text", "gap word", "codes")]
            codes = rng.integers(len(levels), size=ROWS)
            gaps = rng.random(ROWS) < (0.15 if self.pick("complete", "gaps") == "gaps" else 0)
            columns[name] = pd.Series(np.array(levels)[codes]).mask(gaps)
            score = score + np.where(gaps, 2, rng.permutation(len(levels))[codes] - 1) * 1.5
        columns["debt"] = pd.Series(rng.normal(size=ROWS).round(3)).mask(rng.random(ROWS) < 0.1)
        columns["visits"] = pd.Series(rng.integers(1, 4, ROWS))
        columns["active"] = pd.Series(rng.random(ROWS) < 0.5)
        score = score + columns["debt"].fillna(1) + columns["visits"] + rng.logistic(size=ROWS)
        order = rng.permutation([*columns])
        return pd.DataFrame(columns)[order], (score > score.median()).astype(int)

    def wrapped(self):
        kind = self.pick(
            *("alone", "alone", "alone", "calibrated", "search", "threshold", "one against all"),
            *("vote", "stack", "opaque"),
        )
        inner = self.member()
        if kind in ("vote", "stack"):
            members = [("a", inner), ("b", self.member())]
            if kind == "vote":
                return ensemble.VotingClassifier(members, voting="soft")
            return ensemble.StackingClassifier(members, cv=2)
        self.hidden = kind == "opaque"
        return {
            "alone": lambda: inner,
            "calibrated": lambda: CalibratedClassifierCV(inner, cv=2),
            "search": lambda: GridSearchCV(inner, {}, cv=2),
            "threshold": lambda: FixedThresholdClassifier(inner, threshold=0.3),
            "one against all": lambda: OneVsRestClassifier(inner),
            "opaque": lambda: Opaque(inner),
        }[kind]()

    def member(self):
        native = (
            self.typed in ("category", "ordered") and self.pick("native", "encoded") == "native"
        )
        if native:
            self.native = True
            return self.booster(self.pick("lightgbm", "lightgbm", "xgboost", "histogram"))
        if self.pick(*["encoder"] * 11, "catboost") == "catboost":
            fill = SimpleImputer(strategy="constant", fill_value="missing")
            words = ColumnTransformer([("fill", fill, self.categories)], remainder="passthrough")
            positions = tuple(range(len(self.categories)))
            return make_pipeline(words, zoo.cat("binary", cat_features=positions))
        encoder = {
            "one-hot": preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            "first dropped": preprocessing.OneHotEncoder(drop="first", sparse_output=False),
            "ordinal": preprocessing.OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
            ),
            "target": preprocessing.TargetEncoder(cv=2),
            "hidden": Means(),
        }[self.pick("one-hot", "first dropped", "ordinal", "target", "hidden", "hidden")]
        marker = None if self.typed == "None" else np.nan
        imputer = {
            "no imputer": [],
            "commonest": [SimpleImputer(strategy="most_frequent")],
            "constant": [SimpleImputer(strategy="constant", missing_values=marker)],
            "marker": [SimpleImputer(strategy="most_frequent", missing_values="NA")],
        }[self.pick("no imputer", "no imputer", "commonest", "constant", "marker")]
        numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
        columns = ColumnTransformer(
            [
                ("words", make_pipeline(*imputer, encoder), self.categories),
                ("numbers", numbers, ["debt", "visits"]),
            ],
            remainder="passthrough",
        )
        last = self.pick("logistic", "logistic", "tree", "lightgbm", "xgboost")
        plain = {
            "logistic": LogisticRegression(),
            "tree": DecisionTreeClassifier(max_depth=5, random_state=0),
        }
        return make_pipeline(columns, plain[last] if last in plain else self.booster(last))

    def booster(self, name):
        if name == "histogram":
            return ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5)
        if name == "xgboost":
            return zoo.xgb("binary", n_estimators=4, enable_categorical=True)
        return zoo.lgbm("binary", n_estimators=4)


def _repeats(model, rows, expected):
    try:
        return np.allclose(model.predict_proba(rows), expected)
    except ValueError:
        return False


def scored(obj, file, categorical=(), logged=None):
    """Returns our outputs for a file, read as an audit reads it, and the checks from preparing."""
    model, options = adapt(obj), DataOptions(training=file.name)
    table = read_source(options.training, file.parent, Hints.of(options, model.inputs.names), None)
    headers = locate(table, choose_features(table, options, model.inputs), "the model takes")
    frame, tables = (
        read_features(ColumnReader(table), headers, model.inputs, categorical),
        [(table, headers)],
    )
    spellings, variants = changed_levels(frame, tables), merged_levels(frame, tables)
    frame.to_feather(kept := BytesIO())
    frame = pd.read_feather(kept)
    if logged is not None:
        spellings = settled_by_log(model, frame, spellings, frame, pd.Series([*map(str, logged)]))
    predictor = predictor_for(model, frame, frame, categorical, spellings)
    check_alone(predictor, frame)
    checks = [
        *check_variants(predictor.model, frame, variants),
        *predictor.model.trial_checks(frame),
    ]
    return predictor(predictor.encoding.encode(frame)), checks


def outcome(seed):
    """Returns "right", "refused", "flagged" or "wrong", with the details.

    "flagged" is a wrong score beside a finding that counts. A refusal for a false cause is "wrong".
    Even seeds save a CSV file, and odd ones Parquet.
    """
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for attempt in range(100):
            try:
                drawn = Grammar([seed, attempt], ("csv", "parquet")[seed % 2]).draw(Path(folder))
                break
            except Exception:  # The libraries themselves refuse some of what the grammar draws.
                continue
        about = f"{drawn.file.suffix} {drawn.choices}"
        try:
            outputs, checks = scored(drawn.model, drawn.file)
        except InputError as refusal:
            cause = next((own for own in drawn.causes if own in str(refusal)), None)
            return "refused" if cause else "wrong", cause or f"{about} {refusal}"
    doubted = any(found.is_problem and found.gate for found in findings_of(checks))
    if (gap := np.abs(outputs - drawn.expected).max()) < 1e-6:
        return "right", "in doubt" if doubted else ""
    return "flagged" if doubted else "wrong", f"{about} off by {gap:.3g}"


if __name__ == "__main__":
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        kind, about = outcome(seed)
        if kind in ("wrong", "flagged"):
            print(seed, kind, about, flush=True)
        counts[kind, about if kind in ("right", "refused") else ""] += 1
    for (kind, about), count in sorted(counts.items()):
        print(count, kind, about)
