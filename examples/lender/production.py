"""Stands in for the lender: makes up loans, fits the model, and writes a month's letters.

Run it in this folder. It writes training.csv, model.joblib, month.csv and codes.csv, and uses
nothing of woe-audit. The letters come from LightGBM's own contributions.
"""

import joblib
import numpy as np
import pandas as pd
from recipe import ratios, train

CUTOFF = 0.3
CODES = [
    ("R01", "late_payments", "Late payments"),
    ("R02", "inquiries", "Recent applications for credit"),
    ("R03", "months_employed", "Length of employment"),
    ("R04", "months_on_file", "Length of credit history"),
    ("R05", "debt_to_income", "Debt in relation to income"),
    ("R06", "utilisation", "Balances in relation to credit limits"),
    ("R07", "savings_to_loan", "Savings in relation to the loan"),
]
random = np.random.default_rng(0)


def applicants(count: int) -> pd.DataFrame:
    """Returns made-up applications."""
    income, limit, loan = random.lognormal([10.8, 9, 9.4], 0.4, (count, 3)).T
    columns = {
        "income": income,
        "debt": income * random.beta(3, 7, count),
        "credit_limit": limit,
        "balance": limit * random.beta(2, 3, count),
        "loan": loan,
        "savings": loan * random.beta(2, 4, count),
        "late_payments": random.poisson(0.6, count),
        "inquiries": random.poisson(1.5, count),
        "months_employed": random.gamma(3, 20, count),
        "months_on_file": random.gamma(6, 25, count),
    }
    return pd.DataFrame(columns).round().astype(int)


training = applicants(8000)
risk = ratios(training) @ [0.8, 0.4, -0.015, -0.008, 6, 4, -3.5] - 3.2
bad = (risk + random.logistic(size=len(risk)) > 0).astype(int)
# One in two of the loans that were repaid was sampled.
weight = 2.0 - bad
model = train(training, bad, 0, weight)
joblib.dump(model, "model.joblib")
training.assign(bad=bad, weight=weight).to_csv("training.csv", index=False)

month = applicants(2000)
score = model.predict_proba(month)[:, 1]
booster = model["booster"].estimator.estimator
effects = booster.predict(ratios(month), pred_contrib=True)[:, :-1]
worst = np.argsort(-effects)[:, :4]
told = (np.take_along_axis(effects, worst, axis=1) > 0) & (score > CUTOFF)[:, None]
codes = pd.DataFrame(CODES, columns=["code", "feature", "wording"])
month[[f"reason_{place}" for place in (1, 2, 3, 4)]] = np.where(
    told, codes["code"].to_numpy()[worst], None
)
month.assign(
    application_id=[f"A{number:04}" for number in month.index],
    score=score,
    age=random.integers(21, 75, len(month)),
).to_csv("month.csv", index=False)
codes.to_csv("codes.csv", index=False)
