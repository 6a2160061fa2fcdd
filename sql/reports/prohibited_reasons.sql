-- Each row that was given a prohibited reason, in the latest audits.
select
    name,
    explainer,
    hypothesis,
    row_id,
    feature,
    round(frequency * evidence.runs)::bigint as runs_with_it,
    evidence.runs
from latest_audits
join verdicts using (audit_id)
join evidence using (audit_id, explainer, hypothesis)
join frequencies using (audit_id, explainer, hypothesis, row_id)
where verdicts.match = 'excludes' and frequency > 0 and list_contains(reference, feature)
order by name, explainer, hypothesis, runs_with_it desc, row_id, feature
