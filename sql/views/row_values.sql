-- One line per audited row and feature: what the model was given, as text and as a number.
select
    audit_id,
    row_id,
    feature,
    coalesce(value, regexp_replace(number::varchar, '\.0$', '')) as value,
    number
from stored.row_values
