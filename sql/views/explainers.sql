-- One line per explainer: its options, the engine that ran, and the spot check.
select * exclude (seeds, background_rows, column_features, unusual_rows, slopes)
from stored.explainers
