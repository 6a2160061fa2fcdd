"""`environment: recorded` installs what MLflow would, in MLflow's order."""

import subprocess
import sys
from zipfile import ZipFile

from woe_lib.models.environment.resolve import _recorded


def wheel(folder, name, version):
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
    with ZipFile(path, "w") as files:
        files.writestr(f"{name}.py", f"VERSION = {version}")
        files.writestr(f"{info}/METADATA", about)
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/METADATA,,\n{info}/RECORD,,")
    return f"./{path.name}"


def test_build_dependencies_come_first_and_the_requirements_may_replace_them(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    first = [wheel(tmp_path, "tools", 1), wheel(tmp_path, "shared", 1)]
    flavors = {"python_function": {"python_version": sys.version.split()[0]}}
    (tmp_path / "MLmodel").write_text(f"flavors: {flavors}")
    (tmp_path / "python_env.yaml").write_text(f"build_dependencies: {first}")
    (tmp_path / "requirements.txt").write_text(wheel(tmp_path, "shared", 2))
    code = "import tools, shared; print(tools.VERSION, shared.VERSION)"
    assert subprocess.check_output([_recorded(tmp_path), "-c", code], text=True) == "1 2\n"
