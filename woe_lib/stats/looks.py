"""Sets when `runs: auto` and `rows: auto` test the evidence, and at what confidence level."""

RUN_LOOKS = (25, 50, 100, 200, 400, 800)
ROW_LOOKS = (250, 500, 1_000, 2_000, 4_000)
# Uncounted runs that choose a `mean` reference, so that it is not tested on the runs that chose it.
REFERENCE_RUNS = 25
# No interval reaches 1, so `min_agreement: 1` takes this many runs at the least.
RUNS_FOR_EVERY_RUN = 50


def level_per_look(confidence: float, looks: int) -> float:
    """Returns the level at which the intervals of all the looks hold together with `confidence`."""
    return confidence if looks == 1 else 1 - (1 - confidence) / looks
