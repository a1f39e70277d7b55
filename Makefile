PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
# Tests run side by side, so each keeps to one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto

.PHONY: run test test-slow lint wheels

run: $(INSTALLED)
	$(BIN)/python -m harness +experiment=heavy_stack $(ARGS)

test: $(INSTALLED)
	$(PYTEST) -m "not slow and not real_data"

test-slow: $(INSTALLED)
	$(PYTEST) -m "slow or real_data"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: $(INSTALLED)
	$(BIN)/python examples/kaggle/build_wheels.py wheels

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	touch $@
