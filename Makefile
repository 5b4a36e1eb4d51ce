PYTHON ?= python$(file <.python-version)
BIN := .venv/bin
READY := .venv/.installed
RUN := $(BIN)/dementia-lightning
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: install demo test test-slow test-newest test-oldest test-optuna lint format bench benchmark-cohorts
.PHONY: gpu-check

install: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/$(notdir $(PYTHON)) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,ray,speech]'
	$(BIN)/pip install --quiet --constraint constraints.txt --no-warn-conflicts --editable '.[submitit]'
	touch $@

demo: $(READY)
	$(RUN) synth data=mmse output=demo/faces participants=20 seconds=16
	$(RUN) train experiment=screen data.image_size=64 data.manifest=demo/faces/manifest.csv \
		output=demo/screen
	$(RUN) train experiment=demo data.manifest=demo/faces/manifest.csv output=demo/face-runs
	$(RUN) synth data=speech output=demo/talks participants=20 seconds=16
	$(RUN) train -m data=mmse,speech model=linear ensemble=true data.image_size=64 \
		data.manifest=demo/talks/manifest.csv output=demo/face-and-speech
	$(RUN) synth data=bsl output=demo/signers participants=20 seconds=120
	$(RUN) train experiment=demo data=bsl model=shallow,svm trainer.max_epochs=40 \
		data.manifest=demo/signers/manifest.csv output=demo/signing-runs

test: $(READY)
	$(PYTEST)

test-slow: $(READY)
	$(BIN)/pytest -q -m slow -rP

# These test the built wheel, each in an environment under .envs/. TESTS=tests runs every test there.
test-newest test-oldest test-optuna:
	PYTHON=$(PYTHON) .ci/test-wheel $(@:test-%=%) $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# `make bench ONLY="flow training"` runs some of them.
bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

# It installs nothing. It uses .venv if there is one, or else `python3`, or the PYTHON that is given.
gpu-check: PYTHON := $(if $(filter file,$(origin PYTHON)),$(or $(wildcard $(BIN)/python),python3),$(PYTHON))
gpu-check:
	@$(PYTHON) -m benchmarks.gpu_check $(if $(REHEARSE),--rehearse)

# Every model on every public cohort. It rewrites the table in docs/results.md.
benchmark-cohorts: $(READY)
	$(BIN)/python -m benchmarks.cohorts
