PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint wheel-check

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/wikirecs demo

test: install
	$(BIN)/pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The built wheel, in an empty environment outside the checkout, runs the demo and finds its presets.
wheel-check:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch/env"; \
	"$$scratch/env/bin/pip" wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	"$$scratch/env/bin/pip" install --quiet --constraint constraints.txt "$$scratch"/*.whl; \
	cd "$$scratch"; env/bin/wikirecs demo; env/bin/wikirecs clean movielens
