# Do the adverse reasons of the declined hold?
name: declines
data:
  training: loans.csv
  audit: loans.csv
  target: defaulted
  id: application
  where: prediction > 0.35
model: {train: gradient_boosting, params: {subsample: 0.8}}
output: "yes"
rows: 100
runs: 25
explainers:
  issued: {method: tree_shap}
  nudged: {method: tree_shap, vary: {input: 0.02}}
  refit: {method: tree_shap, vary: {model: bootstrap}}
  challenger: {method: tree_shap, model: {train: random_forest}}
hypotheses:
  robust:
    {reference: unvaried, explainers: [nudged, refit], top_k: 3, sign: positive}
  mostly:
    {reference: unvaried, explainers: [nudged, refit], top_k: 3, sign: positive, match: any, at_least: 2}
  same_story:
    {reference: {explainer: issued}, explainers: [challenger], top_k: 3, sign: positive, gate: false}
