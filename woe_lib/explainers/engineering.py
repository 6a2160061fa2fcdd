"""Presents the later steps of a Pipeline as a model of the columns that the earlier ones make."""

import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.explainers.open_encoding import OpenEncoding
from woe_lib.models.codes import with_encoding
from woe_lib.models.predictor import Predictor


class Engineering:
    """Splits the `whole` model at a step.

    front: turns a frame of raw rows into one of engineered features.
    predictor: the rest of the model, on those features.
    training: the training rows' features, encoded for `predictor`.
    """

    def __init__(self, whole: Predictor, training: pd.DataFrame, step: str) -> None:
        from woe_lib.models.engineering import Front  # This imports scikit-learn.

        self.front, self._raw = Front.of(whole.model, step), whole.encoding
        made = self.front(training)
        coded = [self._raw.features[j] for j in self._raw.categorical]
        rest = with_encoding(self.front.rest(training, made), made, made, coded)
        # Any row may bring a category that the steps never made in training.
        self._encoding = OpenEncoding(rest.encoding, made)
        self.predictor = Predictor(rest.model, self._encoding)
        self.training = rest.encoding.encode(made)
        self._last: tuple[pd.DataFrame, Floats] | None = None

    def encode(self, rows: Floats) -> Floats:
        """Returns the features of encoded raw rows. Codes of new categories last until the next."""
        frame = self._raw.decode(rows)
        if self._last is None or not frame.equals(self._last[0]):
            self._last = None
            self._last = frame.copy(), self._encoding.admit(self._made(frame))[0]
        return self._last[1]

    def check(self, rows: Floats) -> None:
        """Raises InputError unless the two parts score these raw rows as the whole model does."""
        made = self._encoding.decode(self.encode(rows))
        self.front.check(self.predictor.model, self._raw.decode(rows), made)

    def _made(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.front.with_columns(self.front(frame), self._encoding.features)
