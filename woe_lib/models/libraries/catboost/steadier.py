"""Gives steadier settings for CatBoost."""

from collections.abc import Iterator

from woe_lib.models.recipe import Learner
from woe_lib.models.steadier import Boosting, Step

_NAMES = Boosting(
    depth=("depth", "max_depth"),
    rounds=("iterations", "n_estimators", "num_boost_round", "num_trees"),
    rate=("learning_rate", "eta"),
    penalty=("l2_leaf_reg", "reg_lambda"),
    columns=("rsm", "colsample_bylevel"),
    usual_depth=6,
)


def steps(learner: Learner, rows: int) -> Iterator[Step]:
    """Yields the steps, under the names that the model was given: CatBoost refuses two for one."""
    return _NAMES.steps(learner)
