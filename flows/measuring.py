"""The stages of an audit, wired once. Who executes a step is the session's business."""

from dataclasses import dataclass
from pathlib import Path

from woe_lib.audit.aggregate import Aggregate, aggregate
from woe_lib.audit.explain import Explained, explain, plan
from woe_lib.audit.extract import Extracted, extract, grouping_of
from woe_lib.audit.hypotheses import check_claims, state_claims, with_model_references
from woe_lib.audit.jobs import Session
from woe_lib.audit.load import ModelSource, keep_model
from woe_lib.audit.model import ModelAbout, check_model, subject_of, train
from woe_lib.audit.validate import Data, named_sources, source_fingerprint, validate
from woe_lib.hypotheses.groups import Grouping
from woe_lib.spec.audit import Spec


@dataclass(frozen=True)
class Gathered:
    """The user's files, now in the cache. `model` is None if there is none, or none yet.

    `sources` has a hash of each file as it was found, by its key in the spec.
    """

    folder: Path
    data: Data
    model: ModelSource | None
    sources: dict[str, str]


@dataclass(frozen=True)
class Measured:
    """All that does not depend on earlier audits. `tables` is the folder of `aggregate`."""

    model: ModelAbout | None
    grouping: Grouping
    explained: dict[str, Explained]
    extracted: Extracted
    tables: Path
    aggregate: Aggregate


def gather(spec: Spec, folder: Path, session: Session) -> Gathered:
    """The only stage that reads the user's files."""
    named, model = named_sources(spec), None
    sources = {key: source_fingerprint(key, source, folder) for key, source in named.items()}
    if spec.model and not spec.model.train:
        model = keep_model(spec.model, folder, session)
    data = validate(spec, folder, model, sources, session)
    if model and spec.model and spec.model.path:
        sources = sources | {"model.path": model.key}
    return Gathered(folder, data, model, sources)


def measure(spec: Spec, gathered: Gathered, session: Session, first_run: int = 0) -> Measured:
    """Train, explain, extract and aggregate. A later `first_run` gives fresh seeds."""
    data, source = gathered.data, gathered.model
    claims = state_claims(spec, data)
    if spec.model and spec.model.train:
        source = train(spec.model, data, spec.seed, gathered.folder, session)
    subject = model = None
    if source:
        subject = subject_of(data, source, spec.output, spec.seed, session)
        model = check_model(subject, session)
        claims = with_model_references(claims, subject, session)

    planned, twins = plan(spec, data, subject, first_run, session)
    classifier = model is not None and model.classifier
    check_claims(claims, planned, classifier=classifier, fixed_output=spec.output != "predicted")
    explained = explain(planned, twins, data, subject, session)
    extracted = extract(explained, claims, data.about().rows, session)
    budgets = {each.name: each.plan.samples for each in planned}
    unused = model.unused_features if model else None
    tables, totals = aggregate(extracted, budgets, claims, data, unused, session)
    return Measured(model, grouping_of(claims), explained, extracted, tables, totals)
