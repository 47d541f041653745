# Needs only Python 3.11+ and make. requirements.lock pins every package; `make lock` renews it.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
INSTALL = $(UV) pip install --quiet --compile-bytecode --python .venv --constraints requirements.lock

.PHONY: install demo test lint bench-tools schemas lock

install: .venv/.installed

demo: .venv/.installed
	@.venv/bin/anneal demo

test: .venv/.installed-dev
	.venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench-tools: .venv/.installed-dev
	$(INSTALL) --group bench

schemas: .venv/.installed
	.venv/bin/python -c "from pathlib import Path; from anneal.cli.json_schemas import schema_files; \
	[Path('graph_schemas', name).write_text(text) for name, text in schema_files().items()]"

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	pyproject.toml --all-extras --group dev --group bench --output-file requirements.lock

.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv || \
	($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)

.venv/bin/python: | $(UV)
	$(UV) venv --quiet --seed --python $(PYTHON) .venv

.venv/.installed: pyproject.toml requirements.lock | .venv/bin/python $(UV)
	$(INSTALL) --editable .
	@.venv/bin/python -m compileall -q anneal && touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | .venv/bin/python $(UV)
	$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group dev
	@.venv/bin/python -m compileall -q anneal && touch $@
