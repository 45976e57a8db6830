# Each target does its own set-up, and needs only Python 3.11 to 3.13 and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Their latest versions have no wheel for Intel Macs or macOS 13, so there pip takes the latest that has one.
UNPINNED_ON_MAC := bcrypt|cryptography|google-re2|lancedb|onnxruntime|opencv-python-headless

.PHONY: run test test-slow test-release test-image test-clients lint snapshots soak bench constraints

run: $(VENV)/.run ## Watch the sample files in knowledge/.
	$(BIN)/dropdex up

test: $(VENV)/.dev
	$(BIN)/pytest -n 3 --dist worksteal -m "not slow"

test-slow: $(VENV)/.dev ## The full document sets, OCR and every fault.
	$(BIN)/pytest -n 3 --dist worksteal -m "slow and not release and not image"

test-release: $(VENV)/.dev ## What earlier releases stored, and programs written for them, still work.
	$(BIN)/pytest -m release tests/release

test-image: $(VENV)/.dev ## Build the images with buildah, and run them as Compose would. It needs root.
	$(BIN)/pytest tests/image

test-clients: $(VENV)/.dev ## The examples in docs/mcp.md, on LangChain, LlamaIndex and OpenAI Agents.
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv venv -q --allow-existing --python $(BIN)/python $(VENV)-clients
	$(BIN)/uv pip sync -q --python $(VENV)-clients tests/clients/requirements.txt
	CLIENTS_PYTHON=$(VENV)-clients/bin/python $(BIN)/pytest tests/clients/check_frameworks.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

snapshots: $(VENV)/.dev ## After a reader's revision is raised, store what the sample files give now.
	$(BIN)/python -m tests.snapshots.snapshot

soak: $(VENV)/.dev
	$(BIN)/python -m tests.faults.soak --kills 200 --projects 2

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ROWS)

constraints: $(BIN)/python ## Pin today's versions, for every supported Python and system.
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --upgrade \
		| sed -E "s/^($(UNPINNED_ON_MAC))==[^ ]+$$/& ; sys_platform != 'darwin'/" > constraints.txt
	$(BIN)/uv pip compile -q tests/clients/requirements.in --universal --python-version 3.11 \
		--no-header --no-annotate > tests/clients/requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("dropdex needs Python 3.11 to 3.13, and $(PYTHON) is %d.%d. Name another, as in: make run PYTHON=python3.12" % sys.version_info[:2])'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run $(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile --prefer-binary -c constraints.txt -e ".$(if $(filter %.dev,$@),[dev])"
	@# On every core, where pip would use one. Some packages ship files that are not meant to compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 pipeline workers $(VENV)/lib || true
	touch $@
