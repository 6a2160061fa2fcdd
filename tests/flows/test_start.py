"""The command line starts without the libraries that only its commands need."""

import subprocess
import sys


def test_the_command_line_starts_without_a_data_library():
    code = "import sys, woe_lib.flows.cli.app; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported = set(done.stdout.split())
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "duckdb", "pydantic", "prefect"}
