-- One line per pictured result, tenth of agreement and verdict.
select explainer, hypothesis, least(10 * matches // runs, 9) as bin, verdict as kind, count(*) as n
from evidence
semi join pictured using (explainer, hypothesis)
where agreement is not null
group by all
