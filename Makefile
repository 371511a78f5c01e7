# Each target creates .venv if needed.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

.PHONY: setup demo lint test test-fast test-slow test-release bytecode weights

setup: .venv/.ready

.venv/.ready: pyproject.toml constraints.txt .python-version
	$(if $(shell command -v $(PYTHON)),,$(error $(PYTHON) was not found. Set PYTHON=path))
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/python train.py trainer.max_epochs=8

# The weights that rppg-predict uses.
weights: setup
	$(BIN)/python train.py experiment=ridge_shipped output=outputs/ridge_shipped
	cp outputs/ridge_shipped/model.ckpt rppg/weights/ridge.ckpt

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Lint uses one core, so the tests run at the same time.
test: setup
	$(MAKE) --no-print-directory --jobs=2 lint test-fast

test-fast: bytecode
	$(PYTEST) tests/unit tests/integration

test-slow: bytecode
	$(PYTEST) --no-loadscope-reorder tests/system

# With PYTHONDONTWRITEBYTECODE set, every process that a test starts would compile rppg again.
bytecode: setup
	$(BIN)/python -m compileall -q rppg tests/support

# Installs the last commit twice, so no other target includes it.
test-release: setup
	.ci/check-release $(PYTHON)
