"""Chooses the quickest way to value coalitions that a model allows."""

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.explainers.engines.coalitions import Game
from woe_lib.models.model import Columnwise
from woe_lib.models.predictor import Predictor


def game_for(predictor: Predictor, split: Columnwise | None, background: Floats) -> Game:
    """Returns a game that reads the model's weights or trees if it can, and else calls it."""
    from woe_lib.explainers.engines.linear_game import LinearGame
    from woe_lib.explainers.engines.model_game import ModelGame
    from woe_lib.explainers.engines.tree_game import TreeGame

    if split is None:
        return ModelGame(background, np.asarray, np.arange(background.shape[1]), predictor)

    def transform(matrix: Floats) -> Floats:
        return split.transform(predictor.encoding.decode(matrix))

    if split.linear is not None:
        return LinearGame(background, transform, split.owner, split.linear)
    if split.ensemble is None:
        return ModelGame(background, transform, split.owner, split.predict)
    return TreeGame(background, transform, split.owner, split.ensemble)
