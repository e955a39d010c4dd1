# Every target installs into $(VENV) what it needs. For a CPU-only machine, TORCH can name a CPU build.
PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

.PHONY: install demo test lint benchmark

install: $(VENV)/.installed

$(VENV)/.installed: setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/accelerate launch --config_file recipes/accelerate/one_device.yaml recipes/jsa.py recipes/demo/jsa.yaml

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -ra

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

runs/demo/model:
	$(MAKE) demo

runs/benchmark-d3st/model: | install
	$(BIN)/krtod train benchmarks/d3st.yaml

benchmark: install | runs/demo/model runs/benchmark-d3st/model
	$(BIN)/python -m benchmarks
