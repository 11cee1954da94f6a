PYTHON ?= python3
VENV ?= .venv
OUTSIDE ?= build/outside
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet
TORCH := torch==2.13.0
CPP := $(shell find cpp -name '*.[ch]pp')

# PyPI's PyTorch for Linux brings gigabytes of CUDA, so ask for the CPU build: from pip's own sources if they
# have it, and otherwise from PyTorch's index.
install_torch = $(1) install '$(TORCH)+cpu' 2>/dev/null \
	|| $(1) install '$(TORCH)' --index-url https://download.pytorch.org/whl/cpu

# The C++ tests, built in the folder $(1) with the options $(2).
build_cpp_tests = $(BIN)/cmake -S . -B $(1) -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN))/ninja --log-level=WARNING \
	-DBIRD_PYTHON=OFF -DBIRD_TESTS=ON -DBIRD_WERROR=ON -DPython_EXECUTABLE=$(abspath $(BIN))/python $(2) \
	&& $(BIN)/cmake --build $(1)

.PHONY: install demo test lint format bench wheel
.PHONY: test-outside test-wheel test-aarch64 test-sanitizers test-oldest test-newest

install: $(VENV)/.built

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(call build_cpp_tests,build/tests,-DCMAKE_BUILD_TYPE=Release)
	build/tests/bird_tests
	$(BIN)/python -m pytest --timeout 180

# Synthcity needs NumPy 1 and PyTorch 2.2, so it gets an environment of its own (about 7 GB).
test-outside:
	$(PYTHON) -m venv $(OUTSIDE)
	$(OUTSIDE)/bin/python -m pip --quiet install '.[synthcity,arfpy]' pytest
	$(OUTSIDE)/bin/python -m pytest tests/outside tests/generators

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

# The sdist, and from it a wheel that carries its OpenMP runtime, both in dist/.
wheel: $(VENV)/.tools
	$(PIP) install --group release
	rm -rf dist build/unrepaired
	$(BIN)/python -m build --outdir build/unrepaired
	PATH=$(abspath $(BIN)):$$PATH auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	cp build/unrepaired/*.tar.gz dist

# In a clean environment outside the checkout, the sdist, the last commit and the wheel each run the main job.
# The wheel also runs it as a CPU without AVX (Debian: qemu-user), and passes the slow tests.
test-wheel: wheel
	set -e; clean=$$(mktemp -d); trap 'rm -rf $$clean' EXIT; cd $$clean; \
	$(abspath $(BIN))/python -m venv env; pip="env/bin/pip --quiet --disable-pip-version-check"; \
	$(call install_torch,$$pip); \
	for source in $(CURDIR)/dist/*.tar.gz git+file://$(CURDIR) $(CURDIR)/dist/*.whl; do \
		$$pip uninstall --yes bird-synth; $$pip install $$source; env/bin/python $(CURDIR)/.ci/smoke.py; \
	done; \
	OPENBLAS_CORETYPE=Nehalem qemu-x86_64 -cpu Nehalem env/bin/python $(CURDIR)/.ci/smoke.py baseline; \
	$$pip install pytest; env/bin/pytest $(CURDIR)/tests/product/test_process.py -m 'slow or not slow'

# Debian: g++-aarch64-linux-gnu and qemu-user.
test-aarch64: $(VENV)/.tools
	$(call build_cpp_tests,build/aarch64,-DCMAKE_BUILD_TYPE=Release -DCMAKE_SYSTEM_NAME=Linux \
		-DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++)
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/bird_tests

test-sanitizers: $(VENV)/.tools
	$(call build_cpp_tests,build/sanitized,-DBIRD_SANITIZE=ON)
	for level in baseline avx2 avx512; do BIRD_SIMD=$$level build/sanitized/bird_tests || exit; done

# The Python tests with each dependency at its lower bound, or at its latest release. NO_TORCH=1 leaves PyTorch out,
# and skips the tests that need it.
test-oldest: RESOLUTION := lowest-direct
test-oldest: VERSION := 3.11
test-newest: RESOLUTION := highest
test-newest: VERSION := 3.13
test-oldest test-newest: $(VENV)/.tools
	$(PIP) install --group release
	$(BIN)/uv venv --quiet --clear --python $(VERSION) build/$@
	echo $(if $(NO_TORCH),torch) > build/$@/excluded.txt
	$(BIN)/uv pip install --quiet --python build/$@ --resolution $(RESOLUTION) --torch-backend cpu \
		--excludes build/$@/excluded.txt --reinstall-package bird-synth --requirements pyproject.toml --extra dask .
	$(BIN)/uv pip install --quiet --python build/$@ --group test
	build/$@/bin/python -m pytest --timeout 180

$(VENV)/.tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --upgrade 'pip>=25.1'
	$(call install_torch,$(PIP))
	$(PIP) install --group build --group test --group lint
	touch $@

$(VENV)/.built: $(VENV)/.tools CMakeLists.txt $(CPP)
	PATH=$(abspath $(BIN)):$$PATH $(PIP) install --no-build-isolation --editable . \
		-Cbuild-dir=build/extension -Ccmake.define.BIRD_WERROR=ON
	touch $@
