PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint test-install experiments

run: .venv/.run
	$(BIN)/vegraph compare random-dag:n=60,parents=3,states=2-3,seed=1 --out out

test: .venv/.dev
	$(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: .venv/.dev
	$(BIN)/pytest -q tests/install/check_install.py

experiments: .venv/.dev
	$(BIN)/python experiments/run_all.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[bnlearn]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
