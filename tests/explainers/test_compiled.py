"""Machine code that numba cached is not used after an upgrade in place."""

import subprocess
import sys

HEADER = "from woe_lib.explainers.engines.compiled import compiled\n"
OUTER = "from inner import inner\n@compiled\ndef outer():\n    return inner()\n"


def test_a_change_to_a_called_function_reaches_its_cached_caller(tmp_path):
    (tmp_path / "outer.py").write_text(HEADER + OUTER)
    command = [sys.executable, "-B", "-c", "from outer import outer; print(outer())"]
    for answer in (1, 2):
        (tmp_path / "inner.py").write_text(
            f"{HEADER}@compiled\ndef inner():\n    return {answer}\n"
        )
        assert int(subprocess.check_output(command, cwd=tmp_path)) == answer
        assert list(tmp_path.glob("__pycache__/outer*.nbc"))
