"""A spec takes the schedules that Prefect runs."""

import subprocess
import sys

import pytest

from woe_lib import InputError
from woe_lib.spec.audit import Spec

KEYS = {"name": "a", "data": {"training": "a.csv"}, "model": {"path": "m.pkl"}}


@pytest.mark.parametrize("schedule", ["@weekly", "0 6 * * sat-sun", "0 6 L * *", "0 6 * * 1#2"])
def test_names_and_ranges_are_taken(schedule):
    assert Spec.parse(KEYS | {"schedule": schedule}, "the spec").schedule == schedule


@pytest.mark.parametrize("schedule", ["", "weekly", "@reboot", "0 6 LW * *", "0 0 6 * * 1"])
def test_others_are_refused(schedule):
    with pytest.raises(InputError, match=r"^schedule is .* Prefect does not take"):
        Spec.parse(KEYS | {"schedule": schedule}, "the spec")


def test_a_stored_spec_opens_whatever_its_schedule():
    stored = Spec.parse(KEYS, "the spec").model_copy(update={"schedule": "0 6 LW * *"})
    assert Spec.from_stored(stored.model_dump_json()) == stored


def test_without_a_schedule_prefect_is_not_imported():
    code = f"import sys, woe_lib.spec.audit as a; a.Spec(**{KEYS}); print('prefect' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
