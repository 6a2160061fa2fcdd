-- One line per pictured result: the segment that most surely falls short more often than the whole.
select
    explainer,
    hypothesis,
    segment,
    value,
    part.row_count,
    part.row_count - part.supported as short,
    1 - (whole.supported - part.supported) / (whole.row_count - part.row_count) as rest_share,
    coalesce(part.short_low <= rest_share, true) as may_be_chance
from segments as part
join verdicts as whole using (explainer, hypothesis)
semi join pictured using (explainer, hypothesis)
where part.supported * whole.row_count < whole.supported * part.row_count
-- By the interval's lower end, so that a group of two rows does not come first by chance.
qualify row_number() over (
    partition by explainer, hypothesis
    order by part.short_low desc nulls last, short / part.row_count desc, short desc, segment, value
) = 1
