PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: run test test-slow lint docs benchmarks gpu-check results

run: $(VENV)/.installed
	$(BIN)/gotu fit --config configs/curriculum_parity30.yaml

test: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.installed-dev
	$(PYTEST) -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# From scratch each time, or Sphinx would not check the links of unchanged pages again.
docs: $(VENV)/.installed-docs
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir build/docs/.doctrees . build/docs

benchmarks: $(VENV)/.installed-benchmarks
	@status=0; for script in benchmarks/*.py; do echo "$$script"; $(BIN)/python $$script || status=1; done; exit $$status

gpu-check: $(VENV)/.installed
	$(BIN)/python benchmarks/gpu/check.py $(OPTIONS)

results: $(VENV)/.installed
	$(BIN)/gotu sweep --config configs/studies --out runs/studies --wandb.mode disabled
	$(BIN)/python docs/results.py runs/studies

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV). This takes a minute or two, once."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	@touch $@
