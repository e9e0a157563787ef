PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks pins

demo: .venv/installed
	scripts/system-packages.sh
	$(BIN)/likeforlike demo

test: lint
	scripts/system-packages.sh --with-browser
	$(BIN)/pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/release_to_inbox.py
	$(BIN)/python benchmarks/year_of_nights.py
	$(BIN)/python benchmarks/accuracy.py

pins:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o constraints.txt

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch .venv/installed $@
