-- One line per pictured result and row of one fixed sample, placed from 0 to 1 on each axis.
with sampled as (
    from audited_rows
    where pca_1 is not null
    order by hash(row_id)
    limit $rows
),

placed as (
    select
        row_id,
        (pca_1 - min(pca_1) over ()) / nullif(max(pca_1) over () - min(pca_1) over (), 0) as x,
        (pca_2 - min(pca_2) over ()) / nullif(max(pca_2) over () - min(pca_2) over (), 0) as y
    from sampled
)

select
    explainer,
    hypothesis,
    verdict,
    coalesce(x, 0.5) as x,
    coalesce(y, 0.5) as y,
    case
        when woe is null then 'undefined'
        when isinf(woe) then if(woe > 0, 'always', 'never')
        else if(woe > 0, 'positive', 'negative')
    end as kind
from evidence
semi join pictured using (explainer, hypothesis)
join placed using (row_id)
where verdict != 'not_applicable'
-- The rarest mark is drawn last, so that it is not hidden.
order by count(*) over (partition by explainer, hypothesis, kind, verdict) desc, kind, row_id
