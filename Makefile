PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
NEEDS := .python-version pyproject.toml requirements.txt

.PHONY: run install test lint bench screenshots

run: install
	$(BIN)/cf-lab

install: .venv/installed

test: .venv/test-tools
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The peers pin old versions and bring PyTorch, so they get an environment of their own.
bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

screenshots: .venv/test-tools
	$(BIN)/python -m docs.screenshots

.venv/installed: $(NEEDS)
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test-tools: .venv/installed tests/requirements.txt
	$(BIN)/pip install --quiet --requirement tests/requirements.txt
	touch $@

.venv-bench/installed: $(NEEDS) benchmarks/requirements.txt
	$(PYTHON) -m venv --clear .venv-bench
	.venv-bench/bin/pip install --quiet --editable ".[bench]"
	touch $@
