"""A small drill on generated data: a sound model passes, and each fault is named first."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def right():
    """Whether the drill got each line right, by what was planted."""
    script = Path(__file__).parents[2] / "benchmarks" / "drill.py"
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    lines = [line.split(" | ") for line in ran.stdout.splitlines() if "| generated" in line]
    assert len(lines) == 15, ran.stdout + ran.stderr
    return {cells[2]: cells[5].startswith("yes") for cells in lines}


def test_the_sound_model_passes_and_faults_of_data_method_and_letters_come_first(right):
    assert [name for name in right if not right[name] and name != "overfitted"] == []


@pytest.mark.xfail(strict=True, reason="Its refits keep most of its reasons: see docs/drill.md.")
def test_an_overfitted_linear_model_is_caught(right):
    assert right["overfitted"]
