"""The stages between an audit's totals and its report. Tune and replay do without them."""

from woe_lib.analyses.deletion.run import untested
from woe_lib.analyses.drift.causes import earlier_model_key
from woe_lib.analyses.drift.compare import Comparison
from woe_lib.audit.analysis import Scrutiny
from woe_lib.audit.data import Data
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.record import opposite_class
from woe_lib.audit.replay import Record
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import Causes, separate_causes
from woe_lib.store.attempts import Attempt
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.scrutinise import compare, delete_reasons, explain_again, find_regions
from woe_lib.tasks.train import examine, train
from woe_lib.tasks.validate import load


def scrutinise(
    session: Session,
    attempt: Attempt,
    spec: Spec,
    inputs: Inputs,
    measured: Measured,
    totals: Totals,
) -> list[Scrutiny]:
    """Regions, deletion and drift."""
    found = [session.run(find_regions, spec, measured, totals)]

    instead = {name: untested(measured, name) for name in measured.series}
    calls = [(measured, name, totals) for name in instead if instead[name] is None]
    found += session.map(delete_reasons, calls)
    found += filter(None, instead.values())

    for each in session.run(compare, attempt, spec, inputs, measured, totals):
        if isinstance(each, Scrutiny):
            found.append(each)
            continue
        try:
            found.append(each.scrutiny(_causes(session, attempt.store, spec, measured, each)))
        except InputError as error:
            # Today's audit stands, whatever has become of the earlier model.
            found.append(each.scrutiny(str(error)))
    return found


def _causes(
    session: Session, store: Store, spec: Spec, measured: Measured, comparison: Comparison
) -> Causes:
    """Whether the model or the data moved the shares, from both models on today's rows."""
    series = measured.series[comparison.setting.explainer]
    record = Record.of(store, store.folder(comparison.setting.baseline_id))
    options = record.spec.models[key := earlier_model_key(record, series)]
    if options.train:
        source = session.run(train, options, Data(record.data_folder), record.spec.seed)
    else:
        source = session.run(load, key, options, record.home, record.model_file(key))
    if source.opaque:
        raise InputError("the baseline's model calls code that the store does not keep")
    audited = None if key == "model" else measured.model
    earlier = session.run(examine, source, measured.data, spec.output, spec.seed, audited)
    models = {"baseline's": earlier, "new": series.planned.model}
    terms = (measured.hypotheses.grouping, opposite_class(spec, measured))
    calls = [(series, *each, *terms) for each in models.items()]
    old, new = session.map(explain_again, calls)
    return separate_causes(comparison.drift, comparison.shares, old, new)
