# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# As variables, the bounds reach the build backend too: older pips read the first there, and newer
# ones the second.
CONSTRAINTS = .ci/constraints.txt
INSTALL = PIP_CONSTRAINT=$(CONSTRAINTS) PIP_BUILD_CONSTRAINT=$(CONSTRAINTS) $(BIN)/pip install --quiet

.PHONY: demo test check figures

demo: $(VENV)/.has-package
	$(BIN)/subpixel-ref demo -o demo

test: $(VENV)/.has-test $(VENV)/.has-formats
	$(BIN)/pytest -n auto

check: $(VENV)/.has-test $(VENV)/.has-formats $(VENV)/.has-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

figures: $(VENV)/.has-benchmark
	$(BIN)/python -m spec.experiments
	$(BIN)/python -m benchmarks

$(VENV)/.has-package: setup.cfg $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-package
	$(INSTALL) -e ".[$*]"
	touch $@
