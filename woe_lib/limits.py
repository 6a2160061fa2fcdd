"""Sets the sizes past which input is refused. docs/spec.md lists them."""

SPEC_BYTES = 1_000_000
FEATURES = 2_000
RUNS = 10_000
SAMPLES = 1_000_000
BACKGROUND_ROWS = 10_000
EXPLAINERS = 50
HYPOTHESES = 100
CLASSES = 1_000
SEGMENT_VALUES = 500
TABLE_CELLS = 200_000_000
# One call of lime or shap holds this many numbers at most: 4 GB as float64.
CELLS_PER_CALL = 500_000_000
