"""Checks the fitting settings that a boosted model's file does not record."""

from dataclasses import dataclass

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed


@dataclass(frozen=True)
class SparseFitting(Check):
    """Warns that the trees fit the training data better if zeros in `features` count as missing."""

    code = finding_code(
        "sparse_fitting",
        question="model",
        topic="Zeros or gaps in fitting",
        title="The model seems to read zeros as missing values",
    )
    features: list[str]

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                f"XGBoost seems to have been fitted with gaps in {listed(self.features)}, where "
                "the training data has zeros and no gaps. That happens with a "
                "sparse matrix, where a zero is a gap. The audit sent the zeros as zeros.",
                "Set `model.sparse: true` if production scores sparse matrices, and "
                "`model.sparse: false` if it does not.",
            )
        ]
