-- One line per pictured result and row, for the $most that agree least.
with lowest as (
    select explainer, hypothesis, unnest(min_by(row_id, (agreement, row_id), $most)) as row_id
    from evidence
    semi join pictured using (explainer, hypothesis)
    where agreement < 1
    group by explainer, hypothesis
)

select
    explainer,
    hypothesis,
    row_id,
    matches,
    runs,
    woe,
    verdict,
    cause,
    samples_needed,
    tied_features,
    reference,
    list_transform(rivals, lambda rival: {
        runs: rival.runs,
        features: rival.features,
        kept: list_filter(rival.features, lambda name: name in reference),
        added: list_filter(rival.features, lambda name: name not in reference),
        dropped: list_filter(reference, lambda name: name not in rival.features)
    }) as rivals
from evidence
semi join lowest using (explainer, hypothesis, row_id)
order by agreement, row_id
