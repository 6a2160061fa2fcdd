"""The deletion test against calls of the model on every mixed row."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from support import zoo
from woe_lib.analyses.deletion.effects import deletion

MEMBERS = [[0], [1, 5], [2], [3, 4], [6]]
SIGNED = {"positive": lambda x: x, "negative": lambda x: -x, "absolute": abs}


@pytest.mark.parametrize(
    ("name", "task", "sign"),
    [
        ("forest_pipeline", "multiclass", "positive"),
        ("lightgbm", "binary", "negative"),
        ("linear_pipeline", "binary", "absolute"),
        ("function", "regression", "absolute"),
    ],
)
def test_every_set_equals_brute_force(name, task, sign):
    problem = zoo.member(name, task).problem()
    rows, background = problem.training[:3], problem.training[10:16]
    outputs = np.array([0, 0, 0] if task == "regression" else [1, 0, 1])
    reasons = [(0, 1), (2,), ()]
    sets = np.array([np.isin(range(5), own) for own in reasons])
    found = deletion(problem, background, rows, outputs, MEMBERS, sets, sign, 0)

    def effect(i, groups):
        removed = np.isin(range(7), [j for group in groups for j in MEMBERS[group]])
        mixed = np.vstack([rows[i], np.where(removed, background, rows[i])])
        predicted = problem.predictor(mixed)[:, outputs[i]]
        return SIGNED[sign](predicted[0] - predicted[1:].mean())

    for i, own in enumerate(reasons):
        every = [effect(i, groups) for groups in combinations(range(5), len(own))]
        expected = [effect(i, own), np.mean(every), max(every)]
        np.testing.assert_allclose([field[i] for field in found[:3]], expected, atol=1e-12)
    assert found.exhaustive.all()


@pytest.mark.parametrize("sign", SIGNED)
def test_too_many_sets_are_sampled_and_searched_greedily(sign):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 30))).add_prefix("x")
    asked = []

    def total(rows):
        asked.append(len(rows))
        return rows.sum(axis=1)

    problem = zoo.Member(total, frame, None, None).problem()
    rows, background = problem.training[:2], problem.training[5:9]
    sets = np.tile(np.arange(30) < 4, (2, 1))
    arguments = ([[j] for j in range(30)], sets[:1], sign, 7)
    asked.clear()
    alone = deletion(problem, background, rows[1:], np.zeros(1, dtype=int), *arguments)
    assert sum(asked) <= (200 + 2 * 4 * 31 + 2) * len(background)
    found = deletion(problem, background, rows, np.zeros(2, dtype=int), arguments[0], sets, sign, 7)
    assert [field[1] for field in found] == [field[0] for field in alone]

    # In a sum, a set's effect is that of its members added up.
    parts = rows[1] - background.mean(axis=0)
    every = SIGNED[sign](parts[list(combinations(range(30), 4))].sum(axis=1))
    assert found.effect[1] == pytest.approx(every[0])
    assert found.best_effect[1] == pytest.approx(every.max())
    assert found.random_effect[1] == pytest.approx(every.mean(), abs=4 * every.std() / 200**0.5)
    assert not found.exhaustive.any()
