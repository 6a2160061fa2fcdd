-- One line per explainer, hypothesis and row.
select
    * exclude (frequency, ranked, margin, sensitivity, decision_changed),
    ranked,
    margin,
    sensitivity,
    decision_changed
from stored.evidence
