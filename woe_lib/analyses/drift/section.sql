-- One line per explainer and feature, for each explainer's six that moved furthest.
select
    *,
    count(*) over (partition by explainer) as total,
    count(*) filter (drifted) over (partition by explainer) as total_drifted
from drift
qualify row_number() over (
    partition by explainer order by drifted desc, distance desc, feature
) <= 6
order by drifted desc, distance desc, explainer, feature
