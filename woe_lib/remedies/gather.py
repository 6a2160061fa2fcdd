"""Gathers each result of an audit with what its remedies need to know."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from woe_lib import limits
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.measurements import Measurements
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import nothing_tested
from woe_lib.checks.result import BudgetForecast, HypothesisResult
from woe_lib.remedies.advice import findings_with_advice
from woe_lib.remedies.hints import HINTED_CAUSES, FindHints
from woe_lib.remedies.tuning.trial import Key
from woe_lib.spec.explainers import KernelShapOptions, LimeOptions
from woe_lib.store.schemas import read_table

_USUAL_VARY: dict[str | None, dict[str, Any]] = {
    "input": {"input": 0.02},
    "model": {"model": "bootstrap"},
}


def result_findings(runner: Runner, measured: Measurements) -> list[Finding]:
    """Returns the findings on the hypotheses, explainer by explainer."""
    results, found = results_of(runner, measured), list[Finding]()
    for explainer, summaries in measured.totals.summaries.items():
        for name in summaries:
            found += findings_with_advice(results[explainer, name])
        if summaries:
            unused = measured.totals.unused[explainer].findings()
            found += [replace(finding, explainer=explainer) for finding in unused]
    return [*nothing_tested(found), *found]


def results_of(runner: Runner, measured: Measurements) -> dict[Key, HypothesisResult]:
    """Returns every result, with hints for those that fall short."""
    totals = measured.totals
    forecasts: dict[Key, dict[float, BudgetForecast]] = defaultdict(dict)
    for line in read_table(totals.folder / "forecast.parquet").to_pylist():
        forecast = BudgetForecast(line["samples"], line["agreement"], line["supported_share"])
        forecasts[line["explainer"], line["hypothesis"]][line["factor"]] = forecast
    results = {
        (explainer, name): _result(measured, explainer, name, forecasts[explainer, name])
        for explainer, summaries in totals.summaries.items()
        for name in summaries
    }
    if wanted := [key for key, r in results.items() if r.short and r.cause in HINTED_CAUSES]:
        groupable = not any(series.planned.plan.slopes for series in measured.series.values())
        hypotheses = replace(measured.hypotheses, references={})
        stage = FindHints(wanted, totals, measured.extracted, hypotheses, measured.data, groupable)
        hints = runner.run(stage)
        results |= {(e, h): replace(results[e, h], hints=hints[e][h]) for e, h in wanted}
    return results


def _result(
    measured: Measurements, explainer: str, name: str, forecast: dict[float, BudgetForecast]
) -> HypothesisResult:
    planned, hypotheses = measured.series[explainer].planned, measured.hypotheses
    options, model = planned.options, planned.model and planned.model.summary
    weighing = measured.weighings[explainer]
    from_files = planned.setup is None or bool(options.vary and options.vary.files)
    twins = {
        other: series.planned.options
        for other, series in measured.series.items()
        if other != explainer
        and series.planned.options.model_copy(update={"vary": options.vary}) == options
    }
    varied = (twin for twin, own in twins.items() if own.vary and not options.vary)
    return HypothesisResult(
        explainer=explainer,
        name=name,
        hypothesis=hypotheses.by_name[name],
        options=options,
        summary=measured.totals.summaries[explainer][name],
        untested=weighing.untested.get(name),
        forecast=forecast,
        runs_from="files" if from_files else "auto" if weighing.sequential else "spec",
        most_samples=_most_samples(planned, len(hypotheses.grouping.columns)),
        exact_methods=model.exact_methods if model else (),
        possible_vary=_USUAL_VARY.get(model.can_vary) if model else None,
        classifier=bool(model and model.classes),
        twins=twins,
        varied_twin=next((twin for twin in varied if hypotheses.of(twin)), None),
        taken=[*measured.series, *hypotheses.by_name],
    )


def _most_samples(explainer: PlannedExplainer, features: int) -> int:
    """Returns the limit on `samples`. LIME and Kernel SHAP send them all in one model call."""
    options = explainer.options
    if isinstance(options, KernelShapOptions):
        return min(limits.SAMPLES, limits.CELLS_PER_CALL // (features * options.background))
    if isinstance(options, LimeOptions):
        return min(limits.SAMPLES, limits.CELLS_PER_CALL // features)
    return limits.SAMPLES
