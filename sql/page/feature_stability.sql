-- One line per explainer: Feature Stability, and the feature whose share varies most across rows.
select
    explainer,
    variance,
    entropy,
    arg_max(feature, (dispersion, feature)) filter (dispersion is not null) as feature,
    max(dispersion) as dispersion
from feature_stability
join dispersion using (explainer)
group by all
order by explainer
