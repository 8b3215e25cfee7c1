VENV ?= .venv
BIN := $(VENV)/bin
PREFIX ?= $(HOME)/.local
# uv leaves packages to be compiled on first use, and compiling torch in every process would take ten seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install tool test-oldest model

demo: install
	$(BIN)/hmg demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q --numprocesses logical --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p hmg

install: $(VENV)/.installed

# Installs the `hmg` command into PREFIX/bin. EXTRAS=encoders adds what --semantic needs.
tool:
	UV_COMPILE_BYTECODE=1 ./install.sh "$(PREFIX)/share/hmg" ".$(if $(EXTRAS),[$(EXTRAS)])"
	mkdir -p "$(PREFIX)/bin"
	ln -sf "$(abspath $(PREFIX))/share/hmg/bin/hmg" "$(PREFIX)/bin/hmg"

# Runs the tests with the oldest version of each package that setup.cfg accepts.
test-oldest:
	mkdir -p build
	sed -n '/^install_requires/,/^$$/s/^ *\([a-z0-9._-]*\)>=/\1==/p' setup.cfg > build/oldest.txt
	CONSTRAINTS=build/oldest.txt ./install.sh build/oldest --editable ".[dev]"
	$(MAKE) test VENV=build/oldest --assume-old=build/oldest/.installed

# Rebuilds the shipped model from the labelled corpora in DATA; see docs/accuracy.md.
model: install
	$(BIN)/python benchmarks/default_model.py $(DATA)

$(VENV)/.installed: setup.cfg constraints.txt
	./install.sh $(VENV) --editable ".[dev]"
	touch $@
