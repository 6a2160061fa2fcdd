-- One line per pictured result: the means of the measures that each row has beside WoE.
select
    explainer,
    hypothesis,
    avg(overlap) as overlap,
    avg(nogueira) as nogueira,
    avg(paper_bound) as paper_bound,
    avg(background_share) as background_share
from evidence
semi join pictured using (explainer, hypothesis)
group by all
