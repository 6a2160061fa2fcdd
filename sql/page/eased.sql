-- One line per result that asks less in audit $now than in $before, where it did not pass.
-- Its hypothesis was loosened, no longer counts, or is no longer tested.
select
    explainer,
    hypothesis,
    1 - earlier.supported / earlier.row_count as short_before,
    1 - later.supported / nullif(later.row_count, 0) as short_now,
    -- Only then do the two shares measure the same thing.
    coalesce(
        later.statement = earlier.statement and later.confidence = earlier.confidence, false
    ) as comparable
from (from verdicts where audit_id = $before) as earlier
left join (from verdicts where audit_id = $now) as later using (explainer, hypothesis)
where earlier.gate and earlier.status in ('fail', 'warn') and (
    coalesce(later.row_count, 0) = 0
    or not later.gate
    or later.tolerance > earlier.tolerance
    or later.min_agreement < earlier.min_agreement
    or later.confidence < earlier.confidence
)
order by short_before desc, hypothesis, explainer
