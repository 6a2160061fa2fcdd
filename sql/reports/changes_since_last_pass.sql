-- What differs between each name's latest audit and the last one before it that passed.
with pairs as (
    select
        now.name,
        now.audit_id,
        arg_max(past.audit_id, audit_order(past.as_of, past.started_at)) as passed_id
    from latest_audits as now
    join audits as past on past.name = now.name and past.audit_id != now.audit_id
    where past.verdict = 'pass'
    group by all
),

inputs as (
    select audit_id, item, null as explainer, null as hypothesis, value
    from (
        select audit_id, model_hash, training_hash, audit_data_hash, spec_hash, versions
        from audits
    ) unpivot (value for item in (model_hash, training_hash, audit_data_hash, spec_hash, versions))
),

facts as (
    from inputs
    union all
    select audit_id, code, explainer, hypothesis, status from findings
    union all
    select audit_id, 'agreement', explainer, hypothesis, printf('%.2f', agreement) from verdicts
),

compared as (
    select
        name,
        pairs.audit_id,
        passed_id,
        item,
        explainer,
        hypothesis,
        min(value) filter (facts.audit_id = passed_id) as at_last_pass,
        min(value) filter (facts.audit_id = pairs.audit_id) as latest
    from pairs
    join facts on facts.audit_id in (pairs.audit_id, passed_id)
    group by all
)

select *
from compared
where at_last_pass is distinct from latest
order by name, item, explainer, hypothesis
