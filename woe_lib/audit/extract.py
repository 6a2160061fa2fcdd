"""Extracting each run's set of features and weighing the runs, a range of rows at a time."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.explain import Explained
from woe_lib.audit.hypotheses import Claim
from woe_lib.audit.jobs import Job, Session, name_of
from woe_lib.audit.plan import BLOCK_VALUES
from woe_lib.hypotheses.block import Weighed, forecast_block, weigh_block
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.measures import disagreement_block, mean_shares
from woe_lib.hypotheses.references import mean_reference
from woe_lib.hypotheses.table import feature_sets
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.stats.disagreement import MEASURES
from woe_lib.store.blocks import Block
from woe_lib.store.schemas import lists_of, table_of, write_tables

# The budget forecast weighs every row six more times, so a large audit forecasts a sample.
_FORECAST_ROWS = 1000
_USUAL_REASONS = 4


@dataclass(frozen=True)
class Extracted:
    """The outputs in row order. Each has the `selections`, `evidence` and `shares` of its rows,
    and in arrays.npz what `aggregate` adds up, by the positions of explainers and hypotheses."""

    series: str
    ranges: list[Path]

    def gather(self, *name: str | int) -> Any:
        """One array over all rows."""
        parts = []
        for folder in self.ranges:
            with np.load(folder / "arrays.npz") as arrays:
                parts.append(arrays[_array_name(*name)])
        return np.concatenate(parts)


def extract(
    explained: dict[str, Explained], claims: dict[str, Claim], rows: int, session: Session
) -> Extracted:
    blocks = [(name, [path.name for path in each.blocks]) for name, each in explained.items()]
    stated = [
        (
            name,
            claim.rule,
            None if claim.reference is None else np.packbits(claim.reference).tolist(),
        )
        for name, claim in claims.items()
    ]
    series = name_of(blocks, stated)
    runs = sum(each.planned.plan.runs for each in explained.values())
    size = max(1, BLOCK_VALUES // (runs * len(grouping_of(claims).columns)))
    stride, jobs = math.ceil(rows / _FORECAST_ROWS), []
    for start in range(0, rows, size):
        part = slice(start, min(start + size, rows))
        own = {name: claim.rows(part) for name, claim in claims.items()}
        label = f"extract sets, rows {start + 1}-{part.stop}"
        arguments = (series, explained, own, part, stride)
        jobs.append(Job("extract", label, (series, start), _extract, arguments, part.stop - start))
    return Extracted(series, [done.output for done in session.run("Weighing the runs", jobs)])


def grouping_of(claims: dict[str, Claim]) -> Grouping:
    return next(iter(claims.values())).rule.grouping


def compared_reasons(claims: dict[str, Claim]) -> int:
    """The k of the disagreement measures: the first `top_k` in the spec, else the usual four."""
    stated = (claim.rule.top_k for claim in claims.values() if claim.rule.top_k)
    return next(stated, min(_USUAL_REASONS, max(1, len(grouping_of(claims).features) - 1)))


def _extract(
    output: Path,
    series: str,
    explained: dict[str, Explained],
    claims: dict[str, Claim],
    part: slice,
    stride: int,
) -> None:
    blocks = {name: each.read(part.start, part.stop) for name, each in explained.items()}
    arrays: dict[str, Any] = _disagreement(list(blocks.values()), claims)
    evidence = []

    def selections() -> Any:
        for e, (explainer, block) in enumerate(blocks.items()):
            plan, twin = explained[explainer].planned.plan, explained[explainer].fixed
            fixed = twin.read(part.start, part.stop).values if twin else None
            for h, (hypothesis, claim) in enumerate(claims.items()):
                reference = _reference(claim, blocks, len(block.values))
                weighed = weigh_block(
                    block.values,
                    claim.rule,
                    predictions=block.predictions,
                    deterministic=block.deterministic,
                    samples=plan.samples,
                    reference=reference,
                    fixed_background=fixed,
                )
                names = {"explainer": explainer, "hypothesis": hypothesis}
                evidence.append(_evidence(names, block, weighed))
                arrays[_array_name("matched", e, h)] = weighed.matched
                arrays[_array_name("frequency", e, h)] = weighed.frequency.astype(np.float64)
                if plan.samples:
                    some = slice(-part.start % stride, None, stride)
                    arrays[_array_name("forecast", e, h)] = _forecast(
                        block, claim, reference, fixed, some
                    )
                yield _selections({"series": series, **names}, block, weighed, claim)

    write_tables(output / "selections.parquet", "selections", selections())
    write_tables(output / "evidence.parquet", "evidence", evidence)
    shares = (_shares(name, block, grouping_of(claims)) for name, block in blocks.items())
    write_tables(output / "shares.parquet", "shares", shares)
    np.savez_compressed(output / "arrays.npz", **arrays)


def _reference(claim: Claim, blocks: dict[str, Block], rows: int) -> Bools | None:
    other = claim.rule.options.reference
    if isinstance(other, ExplainerReference):
        block = blocks[other.explainer]
        return mean_reference(block.values, claim.rule, block.predictions)
    if claim.reference is None:
        return None
    return np.broadcast_to(claim.reference, (rows, len(claim.rule.features)))


def _selections(names: dict[str, str], block: Block, weighed: Weighed, claim: Claim) -> pa.Table:
    rows, runs, width = weighed.selected.shape
    applies = weighed.evidence["matches"].is_valid().to_numpy().astype(bool)
    columns = {
        "row_id": pa.array(block.row_ids).take(np.repeat(np.arange(rows), runs)),
        "run": np.tile(np.arange(runs), rows),
        "features": feature_sets(weighed.selected.reshape(-1, width), claim.rule.features),
        "matched": pa.array(weighed.matched.ravel(), mask=np.repeat(~applies, runs)),
    }
    return table_of("selections", names | columns, rows * runs)


def _evidence(names: dict[str, str], block: Block, weighed: Weighed) -> pa.Table:
    columns = {
        **{name: weighed.evidence[name].combine_chunks() for name in weighed.evidence.column_names},
        "row_id": block.row_ids,
        "class_label": block.class_labels,
        "prediction": block.predictions,
        "frequency": lists_of(weighed.frequency),
    }
    return table_of("evidence", names | columns, len(block.row_ids))


def _shares(explainer: str, block: Block, grouping: Grouping) -> pa.Table:
    shares = lists_of(mean_shares(block.values, grouping, block.predictions))
    columns = {"explainer": explainer, "row_id": block.row_ids, "shares": shares}
    return table_of("shares", columns, len(shares))


def _forecast(
    block: Block, claim: Claim, reference: Bools | None, fixed: Floats | None, some: slice
) -> Any:
    """(row, 2, factor): the forecast agreement, and the forecast verdict's position."""
    forecast = forecast_block(
        block.values[some],
        claim.rule,
        predictions=block.predictions[some],
        deterministic=block.deterministic[some],
        reference=None if reference is None else reference[some],
        fixed_background=None if fixed is None else fixed[some],
    )
    return np.stack([forecast.agreement, forecast.verdicts], axis=1)


def _disagreement(blocks: list[Block], claims: dict[str, Claim]) -> dict[str, Any]:
    """For each pair of explainers, (row, measure)."""
    arrays = {}
    for a, b in combinations_with_replacement(range(len(blocks)), 2):
        measures = disagreement_block(
            blocks[a].values,
            None if a == b else blocks[b].values,
            grouping_of(claims),
            compared_reasons(claims),
            first_predictions=blocks[a].predictions,
            second_predictions=blocks[b].predictions,
        )
        by_row = np.column_stack([measures[name] for name in MEASURES])
        arrays[_array_name("disagreement", a, b)] = by_row
    return arrays


def _array_name(*parts: str | int) -> str:
    return "-".join(map(str, parts))
