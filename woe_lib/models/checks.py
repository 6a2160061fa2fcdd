"""Checks a model before anything is explained."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from woe_lib.checks.check import Check
from woe_lib.checks.models import (
    ColumnsByPosition,
    ColumnsConverted,
    ModelCategories,
    OffsetUnknown,
    OutputIgnored,
    PlainCall,
)
from woe_lib.checks.scores import ProductionScore
from woe_lib.data.columns.spellings import GAP, Variants
from woe_lib.errors import InputError, listed
from woe_lib.models.calls import ModelError
from woe_lib.models.converting import unwrapped
from woe_lib.models.declared import sparse_fitting
from woe_lib.models.effects import check_effects
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.scores import check_scores
from woe_lib.models.trials import (
    NO_SUCH_LEVEL,
    attempt,
    depends_on_batch,
    knows,
    reaches_encoder,
    recorded,
    rows_apart,
    spread,
    with_cells,
)

_ROWS = 2_000
_USUAL_ROWS = 200
_SMALL_BATCHES = 6
_MOST_VARIANTS = 20
# A sum in single precision can depend on the size of its batch.
_BATCH_ROUNDING = 1e-4
_CELLS_PER_CALL = 2_000_000


def check_model(
    predictor: Predictor,
    training: pd.DataFrame,
    rows: pd.DataFrame,
    output: object,
    *,
    scores: Sequence[str | None] | None = None,
    row_ids: Sequence[str] | None = None,
    score_as: str | None = None,
    variants: Variants | None = None,
) -> list[Check]:
    """Returns the checks on a model. Raises InputError if no explanation would be its own.

    `scores` are those that production logged for `rows`, as they were written.
    """
    model = predictor.model
    check_alone(predictor, training)
    trials = check_variants(model, training, variants or {})
    check_round_trip(predictor, rows)
    effects, logged = check_effects(predictor, training), ProductionScore()
    if scores is not None:
        matrix = predictor.encoding.encode(rows)
        parts = np.array_split(matrix, -(-matrix.size // _CELLS_PER_CALL))
        outputs = np.concatenate([predictor(part) for part in parts])
        ids = [*map(str, range(len(rows)))] if row_ids is None else row_ids
        usual = predictor.on_frame(training.iloc[:: -(-len(training) // _USUAL_ROWS)])
        logged = check_scores(
            predictor, outputs, scores, ids, output, score_as=score_as, usual=usual
        )
    checks: list[Check] = [logged, replace(effects, counts=False) if logged.reproduced else effects]
    if model.by_position():
        checks.append(ColumnsByPosition(predictor.encoding.features))
    checks += sparse_fitting(model, training)
    for found in (*model.trial_checks(training), *trials):
        checks.append(
            replace(found, counts=False)
            if isinstance(found, PlainCall) and logged.reproduced
            else found
        )
    if model.found_codes:
        checks.append(ColumnsConverted({"codes": [*model.found_codes]}))
    if model.takes_offset and not logged.reproduced:
        checks.append(OffsetUnknown())
    if (unseen := model.unseen_levels(training)) is not None:
        checks.append(
            ModelCategories({name: [*map(str, new)] for name, new in unseen.items()}, len(training))
        )
    if model.classes is None and output != "predicted":
        checks.append(OutputIgnored(str(output)))
    return checks


def check_round_trip(predictor: Predictor, frame: pd.DataFrame) -> None:
    """Raises InputError unless encoding and decoding `frame` leaves its predictions the same.

    A long frame is checked on evenly spaced rows.
    """
    model, encoding = predictor.model, predictor.encoding
    frame = frame[encoding.features].iloc[:: -(-len(frame) // _ROWS)].reset_index(drop=True)
    decoded = encoding.decode(encoding.encode(frame))
    direct = predictor.on_frame(frame)
    tolerance = (1e-5 if model.float32 else 1e-9) * np.abs(direct).max()

    def gap(changed: pd.DataFrame) -> float:
        return float(np.abs(predictor.on_frame(changed) - direct).max())

    if (difference := gap(decoded)) <= tolerance:
        return
    if gap(frame) > tolerance:
        raise _random()
    culprits = [name for name in frame if gap(frame.assign(**{name: decoded[name]})) > tolerance]
    raise InputError(
        f"model predictions change by up to {difference:.3g} when {listed(culprits or frame)} "
        "pass through the numbers that explainers work on. Name columns of codes under "
        "`data.categorical`, or leave them out with `data.drop`."
    )


def check_alone(predictor: Predictor, training: pd.DataFrame) -> None:
    """Raises InputError unless rows score the same alone, in a batch and among other categories."""
    probe = spread(training)
    together = predictor.on_frame(probe)
    allowed = _BATCH_ROUNDING * np.abs(together).max()
    ranked = np.argsort(together[:, -1], kind="stable")
    singles = ranked[np.unique(np.linspace(0, len(probe) - 1, _SMALL_BATCHES).astype(int))]
    batches = [singles[[at]] for at in range(len(singles))]
    # Codes that are made per batch shift most for a column's last level, and fills for its gaps.
    encoded = predictor.encoding.encode(probe)
    coded = [
        np.flatnonzero(own == own.max()) for own in encoded[:, predictor.encoding.categorical].T
    ]
    gaps = [np.flatnonzero(own)[:1] for own in np.isnan(encoded).T if own.any()]
    for batch in (*batches, *coded[:_SMALL_BATCHES], *gaps[:_SMALL_BATCHES]):
        size = "by itself" if len(batch) == 1 else f"among {len(batch)} rows of its category"
        try:
            apart = predictor.on_frame(probe.iloc[batch].reset_index(drop=True))
        except ModelError as error:
            raise depends_on_batch(
                f"it scores a row among {len(probe)} others, but not {size}. {error.fault}"
            ) from error
        if (gap := np.abs(apart - together[batch])).max() > allowed:
            if np.abs(predictor.on_frame(probe) - together).max() > allowed:
                raise _random()
            at = np.unravel_index(gap.argmax(), gap.shape)
            raise depends_on_batch(
                f"one gets {apart[at]:.6g} {size}, and {together[batch][at]:.6g} in a batch of "
                f"{len(probe)}."
            )


def check_variants(model: Model, training: pd.DataFrame, variants: Variants) -> list[Check]:
    """Raises InputError if the model knows two spellings that reading made one, and parts them.

    Returns a check if it parts them, and may or may not know both.
    """
    probe, undecided = spread(training), []
    inner, given = unwrapped(model, probe)
    for name in filter(given.__contains__, variants):
        # A model that takes no word in a column of numbers cannot tell 01 from 1.
        numbers = given[name].dtype.kind != "O"
        if numbers and attempt(inner, with_cells(given, name, [NO_SUCH_LEVEL])) is None:
            continue
        for level, ways in [*variants[name].items()][:_MOST_VARIANTS]:
            ours = with_cells(given if numbers else probe, name, [level or None])
            ours = ours if numbers else unwrapped(model, ours)[1]
            usual, listed_levels = attempt(inner, ours), recorded(inner, ours, [name])
            for way, plain in _as_written(ours, name, ways if level == GAP else filter(None, ways)):
                if usual is None or (own := attempt(inner, plain)) is None:
                    continue
                # A model that has an empty level gets that for every gap, so no score can differ.
                if not (rows_apart(usual, own) or (listed_levels and way == "")):
                    continue
                if way is None or knows(inner, plain, name):
                    raise _merged(name, ways)
                undecided += [] if listed_levels or reaches_encoder(inner, ours, name) else [name]
    return [PlainCall(undecided, whole=False)] if undecided else []


def _as_written(
    ours: pd.DataFrame, name: str, ways: Iterable[str | None]
) -> Iterator[tuple[str | None, pd.DataFrame]]:
    """Yields each way, and the rows with it. A gap that we send as text may be NaN or None."""
    for way in ways:
        yield way, with_cells(ours, name, [way])
        if way is None and ours[name].count():
            # The first cell stays, as pandas treats None otherwise in a column of nothing else.
            cells = [ours[name].iloc[0], *[None] * (len(ours) - 1)]
            yield way, ours.assign(**{name: pd.Series(cells, dtype=object)})


def _merged(name: str, ways: list[str | None]) -> InputError:
    written = " and as ".join("a gap" if way is None else f'"{way}"' for way in ways)
    return InputError(
        f'model tells apart cells of "{name}" that differ only in spaces or zeros, and '
        f"that are read as one here: the data has them as {written}. Give each a word of its own, "
        "and map those back in a function under `model.python`. "
        "Better, tidy the column and fit the model again."
    )


def _random() -> InputError:
    return InputError(
        "model gives different predictions for the same rows from one call to the next, so "
        "its noise cannot be told from the explainer's. Fix its random seed."
    )
