-- The results that the page pictures, which the other queries keep to.
create temp table pictured as
select
    unnest($explainers) as explainer,
    unnest($hypotheses) as hypothesis,
    unnest($statements) as statement
