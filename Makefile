TARGET ?= cuda-a800
# More flags for `builder make`, such as ARGS="--tag serve:1".
ARGS ?=
# A part of `make e2e` or `make bench`, such as PART=a800 or PART=bundle.
PART ?=
# The Python that has torch, for `make on-card`.
PYTHON ?= python3

BIN := .venv/bin

.PHONY: image demo dcu-standin on-card test quick lint docs e2e bench setup setup-tests venv venv-dev engine test-machine
MAKEFLAGS += --no-print-directory
# Python images often set it, and every process would then compile its imports.
unexport PYTHONDONTWRITEBYTECODE

image: setup
	$(BIN)/builder make --target "$(TARGET)" $(ARGS)

# Builds `cpu`, seals it for a small model, runs it, and asks it for JSON.
demo:
	@$(MAKE) -j 2 venv-dev engine
	$(BIN)/python scripts/demo.py $(ARGS)

# Shows the two DCU failures on a stand-in for the vendor's image, builds `dcu` on it, and tries again.
dcu-standin: setup
	$(BIN)/python -m tests.standins.dtk.watch $(ARGS)

# On a GPU machine with Python, torch, Triton and gcc: compares the simulated card with the real one.
on-card:
	$(PYTHON) -m scripts.on_card $(ARGS)

test:
	@$(MAKE) -j 2 lint test-machine
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder --timeout 300 -m "not heavy"

quick: lint
	$(BIN)/pytest -q -n 2 tests/unit -m "not heavy and not slow"

lint: venv-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: venv-dev
	$(BIN)/python scripts/write_references.py

e2e: setup-tests
	$(BIN)/pytest tests/unit tests/containers tests/e2e -m heavy $(if $(PART),-k "$(PART)")

bench: setup-tests
	$(BIN)/python -m benchmarks $(PART)

# pip and apt work side by side.
setup:
	@$(MAKE) -j 2 venv engine

setup-tests:
	@$(MAKE) -j 2 venv-dev test-machine

venv:
	@scripts/setup-venv

venv-dev:
	@scripts/setup-venv dev

engine:
	@scripts/setup-engine

test-machine:
	@scripts/setup-tests
