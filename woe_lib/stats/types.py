"""Names the types that `stats` uses. The package stands alone, so it has its own."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
# Sets of features: masks, or where order counts, each one's place from 1 and 0 for the rest.
Sets = NDArray[Any]

Sign = Literal["absolute", "positive", "negative"]
Match = Literal["exact", "contains", "within", "any", "excludes", "covers"]
