# The Wisconsin breast cancer data (Wolberg, Street and Mangasarian), as scikit-learn bundles it.
name: demo
data: {training: breast_cancer.csv, target: diagnosis}
model: {train: random_forest}
rows: 50
runs: 50
explainers:
  lime: {method: lime}
  shap: {method: kernel_shap}
hypotheses:
  # Does each patient get the same three reasons every time?
  stability: {reference: mean, top_k: 3}
  # Are they the three features that matter most to the model overall? Shown, but not counted.
  faithful: {reference: model, top_k: 3}
