name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
  wheel:
    runs-on: ubuntu-22.04
    timeout-minutes: 40
    strategy:
      matrix:
        python: ["3.10", "3.11", "3.12"] # the last wheel suits all later ones
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make portable-wheel
      - run: .venv/bin/pip install numpy pytest
      - run: SERVECAST_WHEELS=dist .venv/bin/pytest --quiet tests/project/test_wheel.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-python-${{ matrix.python }}
          path: dist/*.whl
