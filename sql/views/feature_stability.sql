-- One line per explainer: Feature Stability by both strategies.
select *
from stored.feature_stability
