-- One line per pictured result and audit that stated its hypothesis in the same words.
select explainer, hypothesis, audit_id, verdicts.status, agreement, agreement_low, agreement_high
from verdicts
semi join pictured using (explainer, hypothesis, statement)
join audits using (audit_id)
where agreement is not null
order by audit_order(as_of, started_at)
