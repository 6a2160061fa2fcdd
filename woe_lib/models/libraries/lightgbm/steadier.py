"""Gives steadier settings for LightGBM."""

from collections.abc import Iterator

from woe_lib.models.environment.worker.recipe import LIGHTGBM_ROUNDS
from woe_lib.models.recipe import Learner
from woe_lib.models.steadier import Boosting, Step

_NAMES = Boosting(
    depth=("max_depth",),
    rounds=LIGHTGBM_ROUNDS,
    rate=("learning_rate", "shrinkage_rate", "eta"),
    penalty=("reg_lambda", "lambda_l2", "lambda", "l2_regularization"),
    columns=("feature_fraction_bynode", "sub_feature_bynode", "colsample_bynode"),
)


def steps(learner: Learner, rows: int) -> Iterator[Step]:
    """Yields the steps. A limit on the depth is one on the leaves too."""
    return _NAMES.steps(learner)
