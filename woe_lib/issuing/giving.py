"""Giving one batch of rows its reasons."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.audit.cache.stage import Job
from woe_lib.audit.model_on_data import Subject, open_subject
from woe_lib.audit.stages.check_model import Examined, check_canary
from woe_lib.errors import located
from woe_lib.explainers.reasoner import Reasoner
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.issuing.batches import ROW_ID, Batch, Batches
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import MethodOptions
from woe_lib.store.files import digest

_FILE = "reasons.parquet"


@dataclass(frozen=True)
class Giver:
    """What a worker builds a reasoner from, once. The `subject` tells one from another."""

    subject: Subject
    explainer: str = field(compare=False)
    options: MethodOptions = field(compare=False)
    hypothesis: Hypothesis = field(compare=False)
    output: Any = field(compare=False)
    folder: Path = field(compare=False)
    canary: list[list[float]] | None = field(compare=False)
    id_column: str = field(compare=False)

    @classmethod
    def of(
        cls, spec: Spec, folder: Path, model: Examined, hypothesis: Hypothesis, batches: Batches
    ) -> Self:
        """`spec` is that of `issuing_spec`."""
        ((name, options),) = spec.explainers.items()
        identity = digest(model.subject.identity, batches.spellings)
        subject = replace(model.subject, identity=identity, spellings=batches.spellings)
        rest = (model.summary.canary, batches.id_column)
        return cls(subject, name, options, hypothesis, spec.output, folder, *rest)


def give_job(giver: Giver, batch: Batch) -> Job[Path]:
    """The result is a Parquet file of ids, reasons and margins."""
    name, timeout = f"reasons-{batch.file.stem}", giver.subject.model.options.timeout
    return Job(name, "give reasons", _give, (giver, batch), lambda f: f / _FILE, timeout)


@lru_cache(maxsize=1)
def _reasoner(giver: Giver) -> Reasoner:
    problem = replace(open_subject(giver.subject).problem, folder=giver.folder)
    return Reasoner(problem, giver.options, giver.hypothesis, giver.output)


def _give(output: Path, giver: Giver, batch: Batch) -> None:
    ids, rows = batch.read()
    with located(f"explainers.{giver.explainer}: "):
        reasons = _reasoner(giver)(rows)
    check_canary(open_subject(giver.subject).problem, giver.canary)
    name = ROW_ID if giver.id_column in reasons else giver.id_column
    columns = {
        key: pa.array(cells, pa.float64() if key == "margin" else pa.string(), from_pandas=True)
        for key, cells in ((name, ids), *reasons.items())
    }
    pq.write_table(pa.table(columns), output / _FILE)
