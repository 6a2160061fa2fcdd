"""Runs Great Expectations on a frame, in memory and with its logging off."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd


def build_expectation(kind: str, arguments: dict[str, Any], severity: Any = "critical") -> Any:
    """Returns one expectation. It raises for an unknown one, which a suite would silently drop."""
    with _quiet():
        from great_expectations.expectations.expectation_configuration import (
            ExpectationConfiguration,
        )

        return ExpectationConfiguration(kind, arguments, severity=severity).to_domain_obj()


def validate(frame: pd.DataFrame, expectations: Sequence[Any]) -> list[Any]:
    """Returns the result of each expectation on `frame`, in their order."""
    with _quiet():
        import great_expectations as gx
        from great_expectations.data_context.types import base

        config = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
        )
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("audit").add_dataframe_asset("audit")
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
        for position, expectation in enumerate(expectations):
            expectation.meta = {"position": position}
        suite = gx.ExpectationSuite("audit", expectations)
        results = {}
        for result in batch.validate(suite, result_format="BASIC").results:
            configuration: Any = result.expectation_config
            results[configuration.meta["position"]] = result
    return [results[position] for position in range(len(expectations))]


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("great_expectations")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
