# The usual commands. Each installs what it lacks, and says so. CMake does the building.
PREFIX ?= /usr/local
PACKAGE_FOLDER ?= build
# Debian's Python packages are installed for this interpreter, which may not be the first on PATH.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
export PYTHON
export PYTHONPATH := $(CURDIR)/tools
MAKEFLAGS += --no-print-directory

.PHONY: build demo sandbox bench manual install package manifest clean
.PHONY: test test-unit test-e2e test-clients lint lint-c lint-includes lint-python lint-shell test-tools build-asan

build:
	@tools/setup.sh build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja --log-level=WARNING
	@cmake --build build -j $(JOBS) --target muster

demo: build
	@tools/setup.sh sandbox
	@$(PYTHON) tools/demo.py

sandbox: build
	@tools/setup.sh sandbox
	@$(PYTHON) -m sandbox $(ARGS)

bench: build
	@tools/setup.sh sandbox bench
	@cmake -S . -B build -DMUSTER_TESTS=ON --log-level=WARNING
	@cmake --build build -j $(JOBS) --target benchmarks
	@$(PYTHON) bench/run.py $(ARGS)

manual: build
	@cmake --build build --target manual

install: manual
	cmake --install build --prefix '$(PREFIX)'

package: manual
	@tools/setup.sh package
	cpack --config build/CPackConfig.cmake -B '$(PACKAGE_FOLDER)'

manifest:
	tools/manifest.sh > deploy/muster.yaml

clean:
	rm -rf build build-asan

# All checks at once. Those without deadlines run at a low priority, in the time that the end-to-end tests leave.
test:
	@tools/setup.sh build
	@$(MAKE) --jobs --keep-going --output-sync=target test-e2e test-unit lint

test-tools:
	@tools/setup.sh build sandbox package test
	@$(PYTHON) -m sandbox.programs etcd kube-apiserver kube-controller-manager kubectl helm promtool ruff >/dev/null

build-asan: test-tools
	@cmake -S . -B build-asan -G Ninja -DMUSTER_TESTS=ON -DMUSTER_SANITIZE=ON --log-level=WARNING

test-unit: build-asan
	nice -n 19 cmake --build build-asan -j $(JOBS)
	cd build-asan && nice -n 19 ctest -j $(JOBS) --output-on-failure --no-tests=error

test-e2e: build test-tools
	$(PYTHON) -m pytest -q -n $(JOBS) --maxprocesses 4 --durations 5 $(ARGS)

# Not part of `test`, since it downloads Spark and Java.
test-clients: build test-tools
	$(PYTHON) -m pytest -q -m real_client $(ARGS)

lint: lint-includes lint-c lint-python lint-shell

lint-includes:
	$(PYTHON) tools/lint_includes.py

lint-c: build-asan
	nice -n 19 tools/lint-c.sh build-asan

lint-python: test-tools
	ruff=$$($(PYTHON) -m sandbox.programs ruff) && $$ruff format --check && $$ruff check
	nice -n 19 $(PYTHON) -m mypy

lint-shell: test-tools
	shellcheck .ci/run $(wildcard tools/*.sh packaging/*.sh packaging/completions/*.bash)
