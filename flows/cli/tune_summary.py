"""What `woe tune` prints."""

import json
from collections.abc import Iterator

from woe_lib.checks.remedies import RUN_TUNE
from woe_lib.errors import listed
from woe_lib.flows.tune_flow import Tuned

_FIXED = "There is no budget to tune: this explainer is exact, or has no `samples`."


def describe(tuned: Tuned) -> Iterator[str]:
    """The lines that `woe tune` prints for one explainer."""
    yield tuned.explainer
    for trial in sorted(tuned.trials, key=lambda trial: trial.work):
        results = "; ".join(
            f"{name} {s.status} ({s.verdicts['supported']:,} of {s.rows:,} rows supported)"
            for name, s in trial.summaries.items()
        )
        again = ", but not on fresh seeds" if trial in tuned.unconfirmed else ""
        yield f"  {trial.budget}: {results}{again}"
    if (chosen := tuned.chosen) is None:
        last = max(tuned.trials, key=lambda trial: trial.work)
        yield f"No budget passes. The largest tried was {last.budget}." if tuned.tunable else _FIXED
        for name, summary in last.short.items():
            if summary.tied_features:
                yield f"  {name}: the features most often tied are {listed(summary.tied_features)}."
            step = last.next_steps[name].replace(RUN_TUNE, "Put that in the spec and tune again.")
            yield f"  {name}: {step}"
        return
    if not tuned.tunable:
        yield _FIXED
        return
    stated = chosen.options.model_dump(exclude_defaults=True)
    budget = {"samples": chosen.samples} if chosen.samples else {}
    pairs = {"method": chosen.options.method} | stated | budget
    line = ", ".join(f"{key}: {_scalar(value)}" for key, value in pairs.items())
    yield "The smallest budget tried that passes, confirmed on fresh seeds:"
    yield f"  explainers:\n    {_scalar(tuned.explainer)}: {{{line}}}"
    ratio = chosen.work / tuned.trials[0].work
    yield (
        f"Cost: {chosen.work:,} model rows per explanation, {ratio:.3g} "
        f"times the spec's. One audit takes up to about {max(1, round(chosen.seconds)):,} CPU s."
    )


def _scalar(value: object) -> str:
    """As YAML, of which JSON is a part."""
    plain = isinstance(value, str) and value.isidentifier()
    return (
        str(value)
        if plain and str(value).lower() not in ("true", "false", "null")
        else json.dumps(value)
    )
