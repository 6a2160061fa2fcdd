"""The search for the smallest budget at which an explainer's hypotheses pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from prefect import flow

from woe_lib import limits
from woe_lib.audit.measured import Inputs
from woe_lib.errors import InputError, located
from woe_lib.flows.measuring import measure, read_inputs
from woe_lib.flows.sessions import open_session
from woe_lib.hypotheses.summary import Summary
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import SpecFile, read_spec
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.spec.method import BackgroundOptions, MethodOptions
from woe_lib.stats.looks import RUN_LOOKS
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.session import Session

_LOWER = (1 / 2, 1 / 4, 1 / 8)
_HIGHER = (2, 4, 8, 16)
_FEWEST_SAMPLES = 100


@dataclass(frozen=True)
class Trial:
    """One budget's results for the hypotheses that count."""

    options: MethodOptions
    samples: int | None
    seconds: float
    summaries: dict[str, Summary]
    next_steps: dict[str, str]

    @property
    def short(self) -> dict[str, Summary]:
        return {k: s for k, s in self.summaries.items() if s.status in ("warn", "fail")}

    @property
    def background(self) -> int | None:
        return self.options.background if isinstance(self.options, BackgroundOptions) else None

    @property
    def budget(self) -> str:
        sizes = {"samples": self.samples, "background": self.background}
        return ", ".join(f"{key} {size:,}" for key, size in sizes.items() if size) or "as it is"

    @property
    def work(self) -> int:
        """Model rows per explanation."""
        return (self.samples or 1) * (self.background or 1)


@dataclass(frozen=True)
class Tuned:
    """`trials` are in the order tried, the spec's own first. `chosen` passed on fresh seeds too."""

    explainer: str
    trials: list[Trial]
    unconfirmed: list[Trial]
    chosen: Trial | None

    @property
    def tunable(self) -> bool:
        return bool(_keys(self.trials[0]))


@flow(name="woe-tune", flow_run_name="tune {spec.name}", persist_result=False, retries=0)
def tune(spec: Path, store: Path) -> list[Tuned]:
    source, opened = read_spec(spec), Store.open(store)
    with leasing(opened) as lease, open_session() as session, located(f"{spec.name}: "):
        return _tune(session.working_in(opened, lease), source)


def _tune(session: Session, source: SpecFile) -> list[Tuned]:
    spec, progress, session = source.spec, session.progress, session.silent()
    names = [name for name in spec.explainers if name not in spec.imported]
    if not names:
        raise InputError("explainers are all imported, so there is no budget to tune.")
    names = [e for e in names if any(h.applies_to(e) for h in spec.hypotheses.values())]
    inputs = read_inputs(session, spec, source.folder)

    def attempt(name: str, options: MethodOptions, fresh: bool) -> Trial:
        trial = _trial(spec, inputs, session, name, options, fresh)
        seeds = " on fresh seeds" if fresh else ""
        progress.note(f"{name}, {trial.budget}{seeds}: {'short' if trial.short else 'passes'}")
        return trial

    return [_search(name, spec.explainers[name], partial(attempt, name)) for name in names]


def _search(
    name: str, options: MethodOptions, attempt: Callable[[MethodOptions, bool], Trial]
) -> Tuned:
    trials = [attempt(options, False)]
    unconfirmed: list[Trial] = []
    start = trials[0]
    keys = _keys(start)

    def ladder(factors: tuple[float, ...]) -> Iterator[Trial]:
        for scaled in filter(None, (_scaled(start, keys, factor) for factor in factors)):
            try:
                trials.append(attempt(scaled, False))
            except InputError:
                # The spec's own budget ran, so this one is past what the method accepts.
                return
            yield trials[-1]

    def passing() -> Iterator[Trial]:
        """From the smallest budget up."""
        if not start.short:
            yield from reversed([start, *takewhile(lambda trial: not trial.short, ladder(_LOWER))])
        if not _hopeless(start):
            yield from (trial for trial in ladder(_HIGHER) if not trial.short)

    for trial in passing():
        # The search picked this budget for its luck on those seeds as well as for its merit.
        if not attempt(trial.options, True).short:
            return Tuned(name, trials, unconfirmed, trial)
        unconfirmed.append(trial)
    return Tuned(name, trials, unconfirmed, None)


def _keys(trial: Trial) -> list[str]:
    """The options that reduce this explainer's noise."""
    exact = all(s.deterministic == s.rows for s in trial.summaries.values())
    options = trial.options
    if isinstance(options, BackgroundOptions) and options.resample_background and trial.background:
        noisy = any(
            s.causes["sampling_noise"] > s.causes["background"] for s in trial.short.values()
        )
        return ["background", "samples"] if noisy and trial.samples else ["background"]
    return ["samples"] if trial.samples and not exact else []


def _hopeless(trial: Trial) -> bool:
    """Whether a hypothesis falls short only for reasons that no budget touches."""
    return any(
        s.causes["different_answer"] + s.causes["too_few_runs"] + s.verdicts["degenerate"]
        >= s.rows - s.verdicts["supported"]
        for s in trial.short.values()
    )


def _scaled(trial: Trial, keys: list[str], factor: float) -> MethodOptions | None:
    bounds = {
        "samples": (_FEWEST_SAMPLES, limits.SAMPLES),
        "background": (1, limits.BACKGROUND_ROWS),
    }
    sizes = {key: round(getattr(trial, key) * factor) for key in keys}
    if not keys or any(not bounds[key][0] <= size <= bounds[key][1] for key, size in sizes.items()):
        return None
    return trial.options.model_copy(update=sizes)


def _trial(
    spec: Spec, inputs: Inputs, session: Session, name: str, options: MethodOptions, fresh: bool
) -> Trial:
    references = (hypothesis.reference for hypothesis in spec.hypotheses.values())
    needed = {each.explainer for each in references if isinstance(each, ExplainerReference)}
    others = {k: v for k, v in spec.explainers.items() if k in needed or k in spec.imported}
    hypotheses = {
        key: hypothesis.model_copy(update={"explainers": [name]})
        for key, hypothesis in spec.hypotheses.items()
        if hypothesis.applies_to(name)
    }
    variant = spec.changed(explainers=others | {name: options}, hypotheses=hypotheses)
    runs = RUN_LOOKS[-1] if spec.runs == "auto" else spec.runs
    measured, totals = measure(session, variant, inputs, first_run=runs * fresh)
    counted = {
        finding.hypothesis: finding.next_step
        for finding in totals.findings(measured.hypotheses)
        if finding.explainer == name and finding.hypothesis and finding.gate
    }
    if not counted:
        raise InputError("hypotheses all have `gate: false`, so there is nothing to pass.")
    plan, summaries = measured.series[name].planned.plan, totals.summaries[name]
    seconds = plan.seconds * sum(tile.size for tile in measured.counted_tiles(name))
    return Trial(options, plan.samples, seconds, {k: summaries[k] for k in counted}, counted)
