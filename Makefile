PYTHON ?= python3
BIN := .venv/bin

# Many container images set this, and each process would then compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint cypher benchmark

demo: .venv/installed
	$(BIN)/trustgraph demo

test: .venv/installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

cypher: .venv/installed
	$(BIN)/python -m trustgraph.store.query_templates

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks $(SECTIONS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Python compiles the few modules that it imports sooner than pip compiles them all.
.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
