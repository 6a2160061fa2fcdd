# A weekly audit of a model of made-up loans. make_loans.py writes the data.
name: loans
data:
  training: loans.csv
  target: defaulted
  id: application
  segments: [region]
model: {train: random_forest}
output: "yes"
rows: 50
runs: 50
hypotheses:
  # Does each applicant get the same two reasons every time?
  stability: {reference: mean, top_k: 2}
  # Is age ever one of them?
  no_age: {reference: [age], match: excludes, top_k: 2}
schedule: "0 6 * * 1"
timezone: UTC
# notify: {webhook_env: WOE_WEBHOOK}
