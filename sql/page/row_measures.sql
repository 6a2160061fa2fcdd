-- One line per pictured result: the measures that each row has beside WoE, summed up.
select
    explainer,
    hypothesis,
    avg(overlap) as overlap,
    avg(nogueira) as nogueira,
    avg(paper_bound) as paper_bound,
    avg(background_share) as background_share,
    median(margin) filter (verdict = 'supported') as margin_supported,
    median(margin) filter (verdict in ('undecided', 'contradicted')) as margin_short,
    count(*) filter (margin < $near_tie) as near_ties,
    median(sensitivity) as sensitivity,
    max(sensitivity) as most_sensitivity,
    avg(decision_changed) as decision_changed,
    count(*) filter (woe_against_low > 0) as for_reference,
    count(*) filter (woe_against_high < 0) as for_rival
from evidence
semi join pictured using (explainer, hypothesis)
group by all
