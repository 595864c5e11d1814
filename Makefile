# Each target makes its own .venv. Choose the interpreter with: make test PYTHON=python3.13
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$p $(IS_RECENT) 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet --no-compile
# Quicker than pip's own compiling: on every core, and without the libraries' tests. Left to the first run,
# it would be repeated by every run where PYTHONDONTWRITEBYTECODE is set, as in many container images.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x '/tests/' $(VENV)/lib validator test_catalog || true

.PHONY: demo test lint docs install

demo: install
	$(BIN)/validator demo --out demo-report

# The test processes already fill the cores, so native thread pools would only fight them.
# No test needs code compiled by numba, and importing UMAP compiles for most of a minute.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 NUMBA_DISABLE_JIT=1 $(BIN)/python -m pytest -q -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: install
	$(BIN)/python -m validator.cli.reference docs

install: $(VENV)/.core

$(BIN)/pip:
	@$(or $(PYTHON),false) $(IS_RECENT) || { echo "Python 3.11 or later is needed. Name one with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV). The first time takes a minute or two."
	$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV), with the development tools. The first time takes a few minutes."
	$(INSTALL) --editable '.[dev]'
	@$(COMPILE)
	@touch $@ $(VENV)/.core
