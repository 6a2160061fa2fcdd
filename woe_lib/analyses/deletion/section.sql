-- One line per pictured result: how far deleting its reasons moves the output, against other sets.
select
    explainer,
    hypothesis,
    count(*) as row_count,
    count(*) filter (matters) as matters,
    count(reverses) as declined,
    count(*) filter (reverses) as reversed,
    avg(effect) as effect,
    avg(random_effect) as random_effect,
    avg(best_effect) as best_effect,
    bool_and(exhaustive) as exhaustive,
    (explainer, sum(hash(row_id, effect, random_effect, matters)))::varchar as figures
from deletion
semi join pictured using (explainer, hypothesis)
group by explainer, hypothesis
