# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test check figures

demo: $(VENV)/.has-package
	$(BIN)/subpixel-ref demo -o demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto

check: $(VENV)/.has-test $(VENV)/.has-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

figures: $(VENV)/.has-benchmark
	$(BIN)/python -m spec.experiments
	$(BIN)/python -m benchmarks

$(VENV)/.has-package: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-package
	$(BIN)/pip install --quiet -e ".[$*]"
	touch $@
