"""Write loans.csv: made-up loan applications. Run it with `python data/make_loans.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

ROWS = 600


def make_loans() -> pd.DataFrame:
    """Default depends on debt, late payments and, less, on income. The rest is noise."""
    random = np.random.default_rng(0)
    income = random.lognormal(10.7, 0.4, ROWS).round(-2)
    debt_ratio = random.beta(2, 4, ROWS).round(2)
    late_payments = random.poisson(1, ROWS)
    risk = 9 * (debt_ratio - 0.45) + 1.1 * (late_payments - 1) - 1.5 * (np.log(income) - 10.7)
    return pd.DataFrame(
        {
            "application": [f"A{number:04}" for number in range(ROWS)],
            "income": income.astype(int),
            "debt_ratio": debt_ratio,
            "late_payments": late_payments,
            "age": random.integers(21, 70, ROWS),
            "years_employed": random.gamma(2, 3, ROWS).round(1),
            "purpose": random.choice(["car", "home", "study"], ROWS),
            "region": random.choice(["north", "south"], ROWS),
            "defaulted": np.where(random.random(ROWS) < expit(risk), "yes", "no"),
        }
    )


if __name__ == "__main__":
    make_loans().to_csv(Path(__file__).with_name("loans.csv"), index=False)
