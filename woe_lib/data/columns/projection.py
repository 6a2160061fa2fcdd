"""Projects the audited rows onto a plane, for the map of where a hypothesis holds."""

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.encoding import Encoding
from woe_lib.data.numbers import bounded


def principal_plane(rows: pd.DataFrame) -> Floats:
    """Returns the first two principal components of the standardised rows, as (row, 2).

    Categories count as their codes, and a missing value as its column's mean. The result is NaN if
    no column varies.
    """
    coded = pd.DataFrame(Encoding.fit(rows, rows).encode(rows)).apply(bounded)
    coded = coded.loc[:, coded.nunique() > 1]
    plane = np.full((len(rows), 2), np.nan if coded.empty else 0.0)
    if not coded.empty:
        standard = ((coded - coded.mean()) / coded.std()).fillna(0.0).to_numpy()
        axes = np.linalg.eigh(standard.T @ standard)[1][:, ::-1][:, :2]
        # An axis has no direction of its own. Fix one, so that maps can be compared.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])
        plane[:, : axes.shape[1]] = standard @ axes
    return plane
