# Each target makes the environment that it needs. On Windows, see the README.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
BENCH := .venv/bench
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

bench: $(BENCH)/installed
	$(BENCH)/bin/python -m benchmarks $(ARGS)

dev: .venv/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

# A peer takes NumPy below our floor, so the peers go in last, and apart from the tests' packages.
$(BENCH)/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/python -m pip install -q -e ".[dev]"
	$(BENCH)/bin/python -m pip install -q -r benchmarks/requirements.txt
	touch $@
