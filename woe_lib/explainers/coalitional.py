"""Holds what KernelSHAP and permutation SHAP share: both are linear in coalition values.

Which coalitions a run asks for depends only on its seed and on how many features vary, and a
coalition's value is the same in every run. So the fast engine values each one once per row.
"""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import RowCheck
from woe_lib.checks.explainers import TakenForConstant
from woe_lib.explainers.background import BackgroundExplainer
from woe_lib.explainers.engines.coalitions import Coalitions, Game
from woe_lib.explainers.engines.games import game_for
from woe_lib.explainers.run import Run
from woe_lib.models.model import Columnwise
from woe_lib.spec.explainers import CoalitionalOptions

_PLAN_CELLS = 20_000_000
_GLOBAL_GENERATOR = threading.RLock()


OptionsT = TypeVar("OptionsT", bound=CoalitionalOptions)


class Design(Protocol):
    """Holds one run's coalitions, as (sample, player), and turns their values into attributions."""

    masks: Bools

    @property
    def usable(self) -> bool: ...

    def solve(self, gains: Floats, total: float) -> Floats: ...


class _Plan(NamedTuple):
    designs: list[Design]
    coalitions: Coalitions
    positions: list[Ints]


class CoalitionalExplainer(BackgroundExplainer[OptionsT]):
    """Estimates SHAP values from the model's mean output on sampled coalitions of features."""

    version = 2
    libraries = ("shap", "numba", "scipy", "scikit-learn")

    @classmethod
    def check_width(cls, options: OptionsT, features: int, rows: int) -> None:
        pool = 1 if options.background_where else rows  # How many meet it is not yet known.
        cls.check_budget(options, features, min(options.background or 1, pool))

    def validate(self, rows: Floats) -> None:
        self.check_budget(self.options, rows.shape[1], len(self.background(self.fixed_run)))

    @classmethod
    @abstractmethod
    def check_budget(cls, options: OptionsT, features: int, background: int) -> None:
        """Raises InputError if `samples` does not suit this many features and background rows."""

    @abstractmethod
    def players(self, row: Floats, background: Floats) -> Ints | None:
        """Returns the features that shap varies, or None to leave this row to the library."""

    @abstractmethod
    def budget(self, players: int) -> int:
        """Returns how many coalitions one run asks for, at most."""

    @abstractmethod
    def design(self, players: int, seed: int) -> Design: ...

    @property
    def fast_engine(self) -> str:
        split = self._columnwise
        if split and split.linear:
            return "linear_coalitions"
        return "tree_coalitions" if split and split.ensemble else "shared_coalitions"

    @property
    def fast_block_rows(self) -> int:
        return 5 if self.fast_engine == "shared_coalitions" else 25

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        if self.fixed_background:
            return self._on_one_background(rows, outputs, runs)
        return np.hstack([self._on_one_background(rows, outputs, [run]) for run in runs])

    def row_checks(self, rows: Floats, outputs: Ints) -> list[RowCheck]:
        """Finds where shap leaves out a feature because its value is close to the background's."""
        background, found = self.background(self.fixed_run), {}
        ends = np.array([background.min(axis=0), background.max(axis=0)])
        near = np.isclose(rows, ends[0]) & np.isclose(rows, ends[1])
        near &= (rows != ends[0]) | (rows != ends[1])
        for j in np.flatnonzero(near.any(axis=0)):
            close = np.flatnonzero(near[:, j])
            before = self.predictions(rows[close], outputs[close])
            moved = np.zeros(len(close), dtype=bool)
            for end in ends[:, j]:
                changed = rows[close]
                changed[:, j] = end
                shift = np.abs(self.predictions(changed, outputs[close]) - before)
                moved |= shift > 1e-6 * np.abs(before).max()
            if moved.any():
                found[self.problem.predictor.encoding.features[j]] = int(moved.sum())
        return [TakenForConstant(found, len(rows))]

    def _on_one_background(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        background = self.background(runs[0])
        game, base = self._game_and_base(runs[0].background)
        totals = self.predictions(rows, outputs) - base[outputs]
        players = [self.players(row, background) for row in rows]
        counts = np.array([-1 if varying is None else len(varying) for varying in players])
        values = np.zeros((len(rows), len(runs), rows.shape[1]))
        for count in np.unique(counts).tolist():
            step = max(1, _PLAN_CELLS // (self.budget(count) * count)) if count > 1 else len(runs)
            for start in range(0, len(runs), step):
                some = runs[start : start + step]
                plan = self._plan(count, tuple(run.seed for run in some)) if count > 1 else None
                for i in np.flatnonzero(counts == count):
                    out, varying, output = values[i, start : start + step], players[i], outputs[i]
                    if varying is None or (plan and not all(d.usable for d in plan.designs)):
                        out[:] = [self.stock(rows[i], output, run) for run in some]
                    elif plan is None:
                        out[:, varying] = totals[i]
                    else:
                        gains = (
                            game.values(rows[i], output, varying, plan.coalitions) - base[output]
                        )
                        for at, design in enumerate(plan.designs):
                            out[at, varying] = design.solve(gains[plan.positions[at]], totals[i])
        return values

    def one_output(self, output: int) -> Callable[[Floats], Floats]:
        """Returns the predict function for one output, which is what the library is given."""
        return lambda matrix: self.problem.predictor(matrix)[:, output]

    @cached_property
    def _plan(self) -> Callable[[int, tuple[int, ...]], _Plan]:
        @lru_cache(maxsize=2)
        def plan(players: int, seeds: tuple[int, ...]) -> _Plan:
            designs = [self.design(players, seed) for seed in seeds]
            return _Plan(designs, *Coalitions.merge([design.masks for design in designs]))

        return plan

    @cached_property
    def _game_and_base(self) -> Callable[[int], tuple[Game, Floats]]:
        @lru_cache(maxsize=1)
        def game_and_base(seed: int) -> tuple[Game, Floats]:
            background = self.background(Run(0, background=seed))
            predictor = self.problem.predictor
            game = game_for(predictor, self._columnwise, background)
            return game, predictor(background).mean(axis=0)

        return game_and_base

    @cached_property
    def _columnwise(self) -> Columnwise | None:
        return self.problem.predictor.model.columnwise(self.problem.training_frame)


@contextmanager
def borrowed_generator() -> Iterator[None]:
    """Locks NumPy's global generator, which shap draws from, and restores its state afterwards."""
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)
