-- One line per explainer, hypothesis and row.
select
    * exclude (
        frequency, ranked, margin, sensitivity, decision_changed, coverage, stopped_early,
        outer_prediction
    ),
    ranked,
    margin,
    sensitivity,
    decision_changed,
    coverage,
    stopped_early,
    outer_prediction
from stored.evidence
