# make        builds the command, build/servecast
# make run    ...and predicts the bundled example
# make test   builds everything and runs every test
# make lint   checks format, style and types; `make format` mends what it can
# make bench  times the command; BENCH_FLAGS='--peer aisimulate' gives ratios
# make fuzz   fuzzes each parser for FUZZ_SECONDS under ASan and UBSan; needs clang and its runtime
# make races  runs the threaded code under TSan; likewise
# make wheel  builds a wheel for this machine in build/wheel
# make portable-wheel      builds a manylinux wheel in dist/, with a compiler that it fetches
# make library PREFIX=DIR  installs the C++ library and its CMake package

PYTHON ?= python3
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
CHANNEL ?= conda-forge
CLANG ?= clang++-19
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
export PATH := $(CURDIR)/.venv/bin:$(PATH)

CONFIGURE = cmake -S . -B build -G Ninja --log-level=WARNING \
  -DPython_EXECUTABLE="$(CURDIR)/.venv/bin/python" -DSERVECAST_CHANNEL=$(CHANNEL) \
  $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache) $(CMAKE_FLAGS)
CXX_FILES = $(shell find examples include python src tests tools -name '*.cpp' -o -name '*.h')

.PHONY: command run configure-all everything wheel portable-wheel library test lint format \
  bench fuzz races clean
.NOTPARALLEL:

command: .venv/build.stamp
	$(CONFIGURE)
	cmake --build build --target servecast servecast-live

run: command
	build/servecast predict -c examples/chat.yaml --output-dir build/chat-run --overwrite

configure-all: .venv/build.stamp .venv/test.stamp
	$(CONFIGURE) -DSERVECAST_TESTS=ON -DSERVECAST_PYTHON=ON

everything: configure-all
	cmake --build build

# Packs what is in build/. Under any other name of Python than CMake has, it would train again.
wheel: configure-all
	rm -rf build/wheel
	python -m pip wheel --quiet --no-build-isolation --no-deps -C build-dir=build -w build/wheel .

# tests/project/test_wheel.py checks the tag. auditwheel takes zlib-ng's symbols for the system's zlib.
portable-wheel: build/portable/toolchain/stamp .venv/wheel.stamp
	rm -rf build/portable/wheel
	pip wheel --quiet --no-build-isolation --no-deps -w build/portable/wheel . \
	  -C build-dir=build/portable/cmake -C wheel.py-api=cp312 \
	  -C cmake.toolchain-file=cmake/portable/Toolchain.cmake -C cmake.define.SERVECAST_CHANNEL=$(CHANNEL)
	wheel tags --remove --platform-tag manylinux_2_34_x86_64 build/portable/wheel/*.whl
	mkdir -p dist
	mv build/portable/wheel/*.whl dist

build/portable/toolchain/stamp: cmake/portable/toolchain.lock | .venv/build.stamp
	python cmake/install_dependencies.py $< $(@D) $(CHANNEL)
	touch $@

library: .venv/build.stamp
	$(CONFIGURE)
	cmake --build build --target servecast_library
	cmake --install build --component library --prefix "$(PREFIX)"

test: everything wheel
	ctest --test-dir build --parallel --output-on-failure --no-tests=error
	pytest --quiet

lint: configure-all .venv/lint.stamp
	@clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy
	python tools/tidy.py build

format: .venv/lint.stamp
	@clang-format -i $(CXX_FILES)
	ruff check --fix-only
	ruff format

bench: command
	python bench/run.py build/servecast $(BENCH_FLAGS)

# The later -B wins, so each sanitizer has a folder of its own.
SANITIZE = $(CONFIGURE) -DCMAKE_CXX_COMPILER=$(CLANG) -DCMAKE_BUILD_TYPE=None -DSERVECAST_TESTS=ON

# What a fuzzer learns, and any input that fails, stay in build/fuzz/found.
fuzz: .venv/build.stamp
	$(SANITIZE) -B build/fuzz -DSERVECAST_SANITIZE=fuzz
	cmake --build build/fuzz --target servecast_fuzz
	for target in $(FUZZ_TARGETS); do \
	  tests/fuzz/run build/fuzz $$target -max_total_time=$(FUZZ_SECONDS) || exit; done

races: .venv/build.stamp .venv/test.stamp
	$(SANITIZE) -B build/races -DSERVECAST_SANITIZE=thread
	cmake --build build/races --target servecast servecast-live test_base test_report
	build/races/tests/test_base
	build/races/tests/test_report --gtest_filter='*Apart*'
	TSAN_OPTIONS=halt_on_error=1 SERVECAST=build/races/servecast \
	  pytest --quiet tests/e2e/test_threads.py

clean:
	rm -rf build dist

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/%.stamp: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check 'pip>=25.1'
	.venv/bin/pip install --quiet --disable-pip-version-check --group $*
	touch $@
