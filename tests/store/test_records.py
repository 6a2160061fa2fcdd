from dataclasses import fields

import pytest

from woe_lib.store.records import AuditRecord, ExplainerRecord, VerdictRecord
from woe_lib.store.schemas import RESULTS


@pytest.mark.parametrize(
    ("record", "table"),
    [(AuditRecord, "audits"), (ExplainerRecord, "explainers"), (VerdictRecord, "verdicts")],
)
def test_each_field_of_a_record_is_a_column_of_its_table(record, table):
    names = {each.name.removesuffix("_json") for each in fields(record)}
    assert names <= set(RESULTS[table].names)
