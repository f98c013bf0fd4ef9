PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint install bench docs constraints

demo: $(VENV)/.run
	$(BIN)/buildimpact demo

# The tests start the program hundreds of times, so it gets its bytecode even where Python writes none.
test: lint
	$(BIN)/python -m compileall -q service
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.dev

# docs/performance.md lists the variables that name the inputs.
bench: $(VENV)/.dev
	$(BIN)/python -m compileall -q service
	$(BIN)/python benchmarks/run_all.py --maps '$(MAPS)' --linux '$(LINUX)' --armnn '$(ARMNN)' \
		--armnn-counts '$(ARMNN_COUNTS)' --armnn-commands '$(ARMNN_COMMANDS)' --leveldb '$(LEVELDB)'

# Run this after changing a command's flags or help. A test compares the page with the commands.
docs: $(VENV)/.dev
	$(BIN)/python -m tests.manual.reference

# Pin what a fresh install takes today.
constraints:
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.run
