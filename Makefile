PYTHON ?= python3
SUITE ?= smoke
BIN := .venv/bin

.PHONY: setup run test test-fast lint gpu-check gpu-rehearsal

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# On every core, where pip would use one. Some libraries have files for a later Python.
	$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	$(BIN)/python -m compileall -q src flows tasks configs
	touch $@

run: setup
	$(BIN)/benchgate run $(SUITE) --prefect

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-fast: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Uses the machine's own torch, and installs nothing.
gpu-check:
	PYTHONPATH=src$(if $(PYTHONPATH),:$(PYTHONPATH)) $(PYTHON) benchmarks/gpu_check.py

gpu-rehearsal:
	TRITON_INTERPRET=1 $(MAKE) gpu-check PYTHONPATH=benchmarks/simulated_gpu:.tools/triton
