"""A small drill on generated data: a sound model passes, and each fault is named first."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_drill_on_generated_data():
    script = Path(__file__).parents[2] / "benchmarks" / "drill.py"
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert "1 of 1 sound models pass.\n14 of 14 faults" in ran.stdout, ran.stdout + ran.stderr
