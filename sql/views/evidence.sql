-- One line per explainer, hypothesis and row.
select
    * exclude (frequency, ranked, margin, sensitivity, decision_changed, coverage, stopped_early),
    ranked,
    margin,
    sensitivity,
    decision_changed,
    coverage,
    stopped_early
from stored.evidence
