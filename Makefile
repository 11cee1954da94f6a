PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet
TORCH := torch==2.13.0
CPP := $(shell find cpp -name '*.[ch]pp')

.PHONY: install demo test test-outside lint format bench

install: $(VENV)/.built

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(BIN)/cmake -S . -B build/tests -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN))/ninja -DCMAKE_BUILD_TYPE=Release \
		-DBIRD_PYTHON=OFF -DBIRD_TESTS=ON -DBIRD_WERROR=ON -DPython_EXECUTABLE=$(abspath $(BIN))/python --log-level=WARNING
	$(BIN)/cmake --build build/tests
	build/tests/bird_tests
	$(BIN)/python -m pytest

# Synthcity needs NumPy 1 and PyTorch 2.2, so it gets an environment of its own (about 7 GB).
test-outside:
	$(PYTHON) -m venv build/outside
	build/outside/bin/python -m pip --quiet install '.[synthcity,arfpy]' pytest
	build/outside/bin/python -m pytest tests/outside tests/generators

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: install
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)

# make bench DATA=folder
bench: install
	$(PIP) install --group bench
	$(BIN)/python -m pytest bench --data $(DATA)

# PyPI's PyTorch for Linux brings gigabytes of CUDA, so ask for the CPU build: from pip's own sources if they
# have it, and otherwise from PyTorch's index.
$(VENV)/.tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --upgrade 'pip>=25.1'
	$(PIP) install '$(TORCH)+cpu' 2>/dev/null || $(PIP) install '$(TORCH)' --index-url https://download.pytorch.org/whl/cpu
	$(PIP) install --group build --group test --group lint
	touch $@

$(VENV)/.built: $(VENV)/.tools CMakeLists.txt $(CPP)
	PATH=$(abspath $(BIN)):$$PATH $(PIP) install --no-build-isolation --editable . \
		-Cbuild-dir=build/extension -Ccmake.define.BIRD_WERROR=ON
	touch $@
