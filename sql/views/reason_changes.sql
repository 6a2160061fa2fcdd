-- One line per row of an explainer with its own model that is weighed against another explainer:
-- the reasons that the row would lose and gain under that model.
with compared as (
    select
        audit_id,
        explainer,
        hypothesis,
        row_id,
        list_filter(reference, lambda feature: not list_contains(mean_set, feature)) as dropped,
        list_filter(mean_set, lambda feature: not list_contains(reference, feature)) as added
    from stored.evidence
    semi join (from stored.findings where code = 'explainer_agreement' and status != 'skipped')
        using (audit_id, explainer, hypothesis)
    semi join (from stored.explainers where own_model) using (audit_id, explainer)
    where reference is not null and mean_set is not null
)

select
    audit_id,
    explainer,
    hypothesis,
    row_id,
    len(dropped) + len(added) > 0 as changed,
    dropped,
    added,
    segments
from compared
join stored.audited_rows using (audit_id, row_id)
