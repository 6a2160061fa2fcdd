-- One line per explainer and feature, for each explainer's $most that moved furthest.
select
    *,
    count(*) over (partition by explainer) as total,
    count(*) filter (drifted) over (partition by explainer) as total_drifted
from drift
qualify row_number() over (
    partition by explainer order by drifted desc, distance desc, feature
) <= $most
order by drifted desc, distance desc, explainer, feature
