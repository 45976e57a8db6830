# Each target does its own set-up, and needs only Python 3.11 to 3.13 and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow lint soak bench constraints

run: $(VENV)/.run ## Watch the sample files in knowledge/.
	$(BIN)/dropdex up

test: $(VENV)/.dev
	$(BIN)/pytest -n 3 --dist worksteal -m "not slow"

test-slow: $(VENV)/.dev ## The full document sets, OCR and every fault.
	$(BIN)/pytest -n 2 -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(VENV)/.dev
	$(BIN)/python -m tests.faults.soak --kills 200 --projects 2

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ROWS)

constraints: $(BIN)/python ## Pin today's versions, for every supported Python and system.
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --upgrade -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run $(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -c constraints.txt -e ".$(if $(filter %.dev,$@),[dev])"
	@# On every core, where pip would use one. Some packages ship files that are not meant to compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 pipeline workers $(VENV)/lib || true
	touch $@
