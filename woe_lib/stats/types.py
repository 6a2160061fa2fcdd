"""Names for the types used here. This package stands alone, so it has its own."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Sign = Literal["absolute", "positive", "negative"]
Match = Literal["exact", "contains", "within", "any", "excludes"]
