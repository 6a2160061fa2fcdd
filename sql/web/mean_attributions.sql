-- The same for format 1, which kept no means. These are by input column, before any grouping.
select explainer, list(feature order by feature) as columns, list(mean order by feature) as contributions
from (
    select explainer, feature, avg(value) as mean
    from attributions
    where row_id = $row
    group by explainer, feature
)
group by explainer
