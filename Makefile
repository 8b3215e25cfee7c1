PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install model

demo: install
	$(BIN)/hmg demo

test: install
	$(BIN)/python -m pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p hmg

install: $(VENV)/.installed

# Rebuilds the shipped model from the labelled corpora in DATA; see docs/accuracy.md.
model: install
	$(BIN)/python benchmarks/default_model.py $(DATA)

$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
