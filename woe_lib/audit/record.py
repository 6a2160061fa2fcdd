"""Builds the records of an audit and of its explainers, which drift also compares."""

import json
from collections.abc import Iterator

from woe_lib.audit.analysis import RunningAudit
from woe_lib.audit.measurements import Measurements
from woe_lib.spec.audit import Spec
from woe_lib.spec.stored import as_json, as_stored
from woe_lib.store.schemas import Line


def audit_line(audit: RunningAudit) -> Line:
    """Returns the audit's line of `audits`, without the columns that say how it ended."""
    inputs, measured = audit.inputs, audit.measured
    data, model = measured.data.summary(), measured.model and measured.model.summary
    copied = ("training_hash", "audit_data_hash", "training_data", "audit_data", "sampling_rule")
    return (
        audit.attempt.line
        | {key: getattr(data, key) for key in copied}
        | {
            "sources": json.dumps(inputs.sources),
            "versions": json.dumps(measured.versions()),
            "row_count": data.rows,
            "model": model and model.description,
            "model_hash": model and model.model_hash,
            "score_name": model and model.score_name,
            "score": model and model.score,
        }
    )


def explainer_lines(spec: Spec, measured: Measurements) -> Iterator[Line]:
    """Yields the audit's lines of `explainers`, one for each explainer."""
    grouping, model = measured.hypotheses.grouping, measured.model
    feature_of = {
        column: feature
        for feature, members in zip(grouping.features, grouping.members, strict=True)
        for column in members
    }
    for name, series in measured.series.items():
        planned, runs = series.planned, measured.most_runs(name)
        plan, backgrounds = planned.plan, planned.background_rows()
        yield {key: getattr(plan, key) for key in ("engine", "scale", "samples", "slopes")} | {
            "explainer": name,
            "method": planned.options.method,
            "options": as_json(
                {k: v for k, v in as_stored(planned.options).items() if k != "method"}
            ),
            "model_hash": planned.model and planned.model.summary.model_hash,
            "own_model": planned.options.model is not None,
            "runs": runs,
            "seeds": series.setup and [run.seed for run in series.runs[:runs]],
            "background_rows": backgrounds and backgrounds[:runs],
            "spot_checks": plan.spot.pairs if plan.spot else 0,
            "spot_difference": plan.spot and plan.spot.difference,
            "spot_tolerance": plan.spot and plan.spot.tolerance,
            "output": str(spec.output) if model and model.summary.classes else None,
            "input_columns": grouping.columns,
            "features": grouping.features,
            "column_features": [feature_of[column] for column in sorted(feature_of)],
            "unusual_rows": measured.data.summary().unusual_rows,
        }
