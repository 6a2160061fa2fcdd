PYTHON ?= python3
BIN := .venv/bin
# uv is much quicker than pip with this many packages.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

.PHONY: demo test test-slow lint stage bench

demo: .venv/.installed
	PYTHONDONTWRITEBYTECODE= $(BIN)/woe demo

test: .venv/.installed-dev
	$(PYTEST) --numprocesses 2 -m "not slow"

# What builds environments, starts servers, or takes a series of whole audits.
# These tests mostly wait, so two cores can take three at once.
test-slow: .venv/.installed-dev
	$(PYTEST) --numprocesses 3 -m slow

lint: .venv/.installed-dev stage
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/staged && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p woe_lib
	cd build/staged && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

# mypy and import-linter do not follow package-dir, so lay the folders out as they install.
stage:
	rm -rf build/staged && mkdir -p build/staged
	cp -R woe_lib build/staged/ && cp -R flows tasks sql build/staged/woe_lib/

bench: .venv/.installed-dev
	$(BIN)/python benchmarks/engines.py
	$(BIN)/python benchmarks/tree_shap.py
	$(BIN)/python benchmarks/reasons.py
	$(BIN)/python benchmarks/letters.py
	$(BIN)/python benchmarks/additive_shap.py
	$(BIN)/python benchmarks/environments.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed
