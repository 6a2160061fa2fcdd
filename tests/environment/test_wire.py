"""What is sent to a worker arrives as it was."""

import ast
import datetime
import socket
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from woe_lib.models.environment.worker import wire


def crossed(value):
    ours, theirs = socket.socketpair()
    with ThreadPoolExecutor(1) as thread, ours, theirs:
        received = thread.submit(wire.receive, theirs)
        wire.send(ours, value)
        return received.result()


@pytest.mark.parametrize("rows", [0, 3, 300])
def test_a_frame_keeps_its_values_and_types(rows):
    columns = {
        "float": pd.Series([0.1, np.nan, -np.inf]),
        "single": pd.Series([0.1, 2, 3], dtype="float32"),
        "whole": pd.Series([2**62 + 1, -1, 0]),
        "nullable": pd.Series([1, None, 3], dtype="Int8"),
        "flag": pd.Series([True, None, False], dtype="boolean"),
        "débit\n": pd.Series(["é", None, "nan"], dtype="str"),
        "gaps": pd.Series(["a", None, np.nan], dtype=object),
        "mixed": pd.Series([1, True, "1"], dtype=object),
        "exact": pd.Series([Decimal("0.10"), datetime.date(2020, 1, 2), None]),
        "ordered": pd.Series(pd.Categorical([30, None, 10], [30, 10, 20], ordered=True)),
        "day": pd.Series(pd.to_datetime(["2020-01-02", None, "1999-12-31"])),
        7: pd.Series(pd.to_datetime(["2020-07-02", None, "1999-12-31"])).dt.tz_localize("CET"),
    }
    frame = pd.DataFrame(columns).iloc[np.arange(rows) % 3].reset_index(drop=True)
    arrived = crossed(frame)
    pd.testing.assert_frame_equal(arrived, frame, check_exact=True, check_dtype=rows > 0)
    for name in ("gaps", "mixed"):
        assert [*map(repr, arrived[name])] == [*map(repr, frame[name])]


def test_arrays_and_containers_arrive_as_they_were():
    padded = np.dtype([("a", "u1"), ("b", "f8", (2,))], align=True)
    sent = {
        1: (np.arange(12.0).reshape(3, 4).T, np.arange(12)[::5], np.ones(2, padded)),
        "objects": [np.array([["a", 0.5], [None, 1.5]] * 50, dtype=object), np.empty((0, 2))],
        "other": [b"\x00\xff", ["list", 1], float("inf"), None],
    }
    np.testing.assert_equal(crossed(sent), sent)


def test_a_sparse_matrix_keeps_its_stored_zeros():
    matrix = sparse.csr_matrix(([0.0, 2.0], [0, 2], [0, 1, 2]), (2, 3))
    arrived = crossed(matrix)
    assert arrived.nnz == 2
    np.testing.assert_equal(arrived.toarray(), matrix.toarray())


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="not plain data"):
        crossed([object()])


def test_the_worker_is_written_for_python_3_8_and_imports_nothing_of_ours():
    for file in Path(wire.__file__).parent.glob("*.py"):
        ast.parse(file.read_text(), feature_version=(3, 8))
        assert "woe_lib" not in file.read_text()
