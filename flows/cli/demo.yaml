# The Wisconsin breast cancer data (Wolberg, Street and Mangasarian), as scikit-learn bundles it.
name: demo
data: {training: breast_cancer.csv, target: diagnosis}
model: {train: random_forest}
rows: all
runs: 50
explainers:
  lime: {method: lime}
  # What LIME would say with infinitely many samples.
  exact_lime: {method: exact_lime}
hypotheses:
  # Does each patient get the same four reasons every time?
  stability: {reference: mean, top_k: 4}
  # How often are LIME's four the right four? Shown, but not counted.
  right_answer: {reference: {explainer: exact_lime}, explainers: [lime], top_k: 4, gate: false}
