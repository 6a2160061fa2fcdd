import pandas as pd
import pytest

from woe_lib.errors import InputError
from woe_lib.importing import import_object
from woe_lib.models.loading import load_python


def write(folder, **modules):
    for name, source in modules.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    return folder


def test_an_edit_to_a_helper_is_seen_at_once(tmp_path):
    write(tmp_path, scoring="from helper import rate", helper="rate = 1")
    assert import_object("scoring:rate", tmp_path) == 1
    write(tmp_path, helper="rate = 2")
    assert import_object("scoring:rate", tmp_path) == 2


def test_folders_do_not_share_modules(tmp_path):
    first = write(tmp_path / "a", pack__scoring="rate = 1", only_here="rate = 3")
    second = write(tmp_path / "b", pack__scoring="rate = 2")
    assert [import_object("pack.scoring:rate", at) for at in (first, second, first)] == [1, 2, 1]
    assert import_object("only_here:rate", first) == 3
    with pytest.raises(InputError, match="neither in"):
        import_object("only_here:rate", second)


def test_a_function_may_import_its_helper_late(tmp_path):
    source = "def predict(frame):\n    from late import rate\n    return frame['a'] * rate"
    model, findings, _ = load_python(
        "scoring:predict", write(tmp_path, scoring=source, late="rate = 4")
    )
    assert model.predict(pd.DataFrame({"a": [2.0]})).tolist() == [[8.0]]
    assert findings == []


def test_installed_modules_can_be_named(tmp_path):
    assert import_object("pandas:DataFrame.sum", tmp_path) is pd.DataFrame.sum


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("scoring.py:predict", "form module:name"),
        ("scoring", "form module:name"),
        ("scoring:predcit", 'Did you mean "predict"'),
        ("random:predict", "in use. Rename it"),
        ("broken:predict", "ZeroDivisionError"),
        ("needy:predict", "No module named 'absent_library'"),
    ],
)
def test_refusals(tmp_path, reference, message):
    write(tmp_path, random="predict = sum")
    write(tmp_path, scoring="predict = sum", broken="1 / 0", needy="import absent_library")
    with pytest.raises(InputError, match=message):
        import_object(reference, tmp_path)
