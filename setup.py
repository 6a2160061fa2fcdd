"""Lists the packages to install, so that a new folder needs no line in pyproject.toml."""

from setuptools import find_packages, setup

# As top-level modules, the last three would collide with users' own. They install below woe_lib.
FOLDERS = {
    "woe_lib": "woe_lib",
    "woe_lib.flows": "flows",
    "woe_lib.tasks": "tasks",
    "woe_lib.sql": "sql",
}

below = [f"{name}.{each}" for name, folder in FOLDERS.items() for each in find_packages(folder)]
setup(
    packages=[*FOLDERS, *below],
    package_dir=FOLDERS,
    package_data={"": ["py.typed", "*.yaml", "**/*.sql", "**/*.html", "**/*.css"]},
    include_package_data=False,
)
