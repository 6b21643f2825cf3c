PYTHON ?= python3
READY := .venv/.ready

.PHONY: run test lint setup

run: $(READY)
	.venv/bin/heart run

test: $(READY)
	.venv/bin/pytest -n 2 --dist worksteal

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
