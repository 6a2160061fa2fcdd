-- One line per audit of the table `audited`, explainer, hypothesis and row.
select
    split,
    subject,
    level::double as level,
    explainer,
    samples,
    (options ->> 'kernel_width_factor')::double as width,
    hypothesis,
    row_id,
    agreement,
    woe,
    pca_1,
    pca_2
from audited
join explainers using (audit_id)
join evidence using (audit_id, explainer)
join audited_rows using (audit_id, row_id)
order by turn, explainer, hypothesis, row_id
