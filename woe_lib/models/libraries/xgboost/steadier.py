"""Gives steadier settings for XGBoost's boosted trees."""

from collections.abc import Iterator

from woe_lib.models.recipe import Learner
from woe_lib.models.steadier import Boosting, Step

_NAMES = Boosting(
    depth=("max_depth",),
    rounds=("n_estimators",),
    rate=("learning_rate", "eta"),
    penalty=("reg_lambda", "lambda"),
    columns=("colsample_bynode",),
    usual_depth=6,
)


def steps(learner: Learner, rows: int) -> Iterator[Step]:
    """Yields nothing for a linear booster or a forest, where these settings mean other things."""
    if learner.params.get("booster") != "gblinear" and not learner.kind.startswith("XGBRF"):
        yield from _NAMES.steps(learner)
