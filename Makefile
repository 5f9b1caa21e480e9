# Each target makes the environment that it needs. On Windows, see the README.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Many tests start the command, which would otherwise compile its imports each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint dev bench

demo: .venv/installed
	$(BIN)/cxreval demo $(ARGS)

test: dev
	$(BIN)/pytest -n auto $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: dev
	$(BIN)/python -m pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

dev: .venv/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
