"""Checks on the model itself."""

from dataclasses import dataclass

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding
from woe_lib.errors import listed


@dataclass(frozen=True)
class SavedVersion(Check):
    """A model that another version of its library saved."""

    code = "model_version"
    library: str
    saved: str
    installed: str

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                f"The model was saved with {self.library} {self.saved} and loaded with "
                f"{self.installed}, so its predictions may differ from those in production.",
                f"Run the audit with {self.library} {self.saved}, or save the model again with "
                f"{self.installed}.",
            )
        ]


@dataclass(frozen=True)
class ModelCategories(Check):
    """By feature, the training data's categories that a model which records them does not know."""

    code = "model_categories"
    unseen: dict[str, list[str]]

    def findings(self) -> list[Finding]:
        if not (unseen := list(self.unseen.items())):
            message = "The model knows every category in the training data."
            return [Finding(self.code, "pass", message)]
        shown = [f'"{name}" has {listed(values, most=3)}' for name, values in unseen[:5]]
        more = f"; and {len(unseen) - len(shown)} more columns" if len(unseen) > len(shown) else ""
        return [
            Finding(
                self.code,
                "warn",
                "The training data holds categories that the model was not fitted on, and "
                f"explainers sample them: {'; '.join(shown)}{more}.",
                "Point `data.training` at the rows that the model was fitted on, and list any "
                "marker for a missing value under `data.missing`.",
            )
        ]


@dataclass(frozen=True)
class OutputIgnored(Check):
    """A class was asked of a model that has none."""

    code = "output_ignored"
    output: str

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                f'`output` is "{self.output}", but the model returns one number per row and no '
                "classes. That number was explained, so `sign: positive` means what raises it.",
                "Remove `output`. To choose a class, have the model return a probability for each.",
                gate=False,
            )
        ]
