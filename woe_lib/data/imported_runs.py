"""Lines up logged runs with each other, and with the data if the spec has any."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import with_other_columns
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.roles import read_groups, read_row_ids, read_segments
from woe_lib.data.dataset import Dataset, Loading, load_dataset, rows_kept
from woe_lib.data.digest import table_digest
from woe_lib.data.logged import read_logged
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.sampling import Sampling
from woe_lib.data.validate.suites import check_user_suite
from woe_lib.errors import InputError, listed
from woe_lib.names import Matcher
from woe_lib.spec.data import DataOptions


def with_logged_runs(
    paths: dict[str, Path],
    options: DataOptions,
    folder: Path,
    inputs: ModelInputs | None,
    asked: Loading,
) -> tuple[Dataset, dict[str, Floats]]:
    """Returns the logged rows' data, and each file's (row, run, feature) values in that order.

    `inputs` is None when there is no model. The first file then names the features.
    """
    logged = {name: read_logged(path, options.missing) for name, path in paths.items()}
    first = next(iter(paths))
    ids, features, _ = logged[first]
    label = paths[first].name
    table = None
    if options.audit and not options.training:
        named = [name for name in (options.id, *options.segments, *features) if name]
        table = read_source(
            options.audit, folder, Hints(options.columns, named, options.id), asked.copies
        )
        if len(Matcher(table.columns).present(features)) == len(features):
            options = options.model_copy(update={"training": options.audit, "audit": None})
    if options.training:
        dataset = load_dataset(
            options.model_copy(update={"where": None}),
            folder,
            inputs or ModelInputs(names=tuple(features)),
            replace(asked, rows="all"),
        )
    else:
        dataset = _without_features(options, folder, table, ids, features)

    in_data = "the audit data (see data.id)"
    if options.where is not None:
        met = np.isin(
            _positions(ids, dataset.row_ids, label, in_data),
            rows_kept(dataset, options.where, asked.predict),
        )
        if not (ids := list(compress(ids, met))):
            raise InputError(f"No row of {label} meets data.where. Widen it.")
    sampling = Sampling(len(ids), f"rows of {label}", asked.seed, options.where)
    chosen, draw = sampling.draw(asked.rows)
    row_ids = [ids[at] for at in chosen]
    positions = _positions(row_ids, dataset.row_ids, label, in_data)
    lined_up = {}
    for name, (own_ids, own_features, own_values) in logged.items():
        order = _feature_order(own_features, dataset.features, paths[name].name)
        lined_up[name] = own_values[_positions(row_ids, own_ids, label, paths[name].name)][
            ..., order
        ]
    hashes = [
        table_digest(pd.DataFrame(values.reshape(-1, len(names)), columns=names))
        for _, names, values in logged.values()
    ]
    whole = table_digest(pd.DataFrame({"hash": [dataset.audit_data_hash, *hashes]}))
    if every := dataset.all_rows:
        meets = pd.Index(every.row_ids).isin(ids)
        dataset = replace(dataset, all_rows=replace(every, meets=meets))
    dataset = dataset.narrowed(np.array(positions), draw, sampling)
    return replace(dataset, audit_data_hash=whole), lined_up


def _without_features(
    options: DataOptions,
    folder: Path,
    table: Table | None,
    ids: list[str],
    features: list[str],
) -> Dataset:
    """Returns a data set with no feature values. A `table` may still give segments and reasons."""
    carried, segments, checks = pd.DataFrame({"row_id": ids}), [], []
    if table is not None:
        ids = read_row_ids(table, options).astype("str").tolist()
        nothing = pd.DataFrame(index=range(len(ids)))
        carried = with_other_columns(ColumnReader(table, options.missing), nothing, {})
        segments = read_segments(options, carried, table.label)
        if options.expectations:
            checks = check_user_suite(folder / options.expectations, carried)
    elif options.segments or options.expectations:
        raise InputError("data.audit is missing. `segments` and `expectations` need the rows.")
    unknown = pd.DataFrame(0.0, index=range(len(ids)), columns=features)
    return Dataset(
        training=unknown.head(0),
        rows=unknown,
        carried=carried,
        row_ids=ids,
        draw=np.arange(len(ids)),
        sampling=Sampling(len(ids), "rows", 0),
        groups=read_groups(options, features),
        segments=segments,
        training_hash="",
        audit_data_hash=table_digest(carried),
        checks=checks,
    )


def _positions(wanted: list[str], available: list[str], source: str, target: str) -> list[int]:
    places = {row_id: at for at, row_id in enumerate(available)}
    if absent := [row_id for row_id in wanted if row_id not in places]:
        raise InputError(
            f"{source} has row_id {listed(absent)}, which {target} lacks. Use the same ids in both."
        )
    return [places[row_id] for row_id in wanted]


def _feature_order(logged: list[str], features: list[str], label: str) -> list[int]:
    matcher = Matcher(logged)
    found = [matcher.find(name) for name in features]
    absent = [name for name, own in zip(features, found, strict=True) if own is None]
    extra = [name for name in logged if name not in found]
    if absent or extra:
        fault = f"lacks {listed(absent)}" if absent else f"has {listed(extra)} besides the features"
        raise InputError(f"{label} {fault}. Give it row_id, run and one column per feature.")
    return [logged.index(str(own)) for own in found]
