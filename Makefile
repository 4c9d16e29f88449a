# Each target makes the environments that it needs under .venvs/.
PYTHON ?= python3
DEV := .venvs/dev/bin
CI_VERSIONS := 2.15 1.15
VERSIONS ?= 1.15 2.4 2.10 2.13 2.15 2.16 2.19 cpu
# The tests start tfdoctor hundreds of times, so it is compiled first, as pip does on installing.
pytest = $(1)/python -m compileall -q tfdoctor && $(1)/pytest -n 2 --dist loadfile
PYTEST := $(call pytest,$(DEV))

space := $() $()
ready = $(foreach version,$(1),.venvs/tf-$(version)/.ready)
pythons = $(subst $(space),:,$(foreach version,$(1),.venvs/tf-$(version)/bin/python))

.PHONY: demo test-unit test test-all test-versions fuzz lint docs pin bench clean

demo: .venvs/demo/.ready
	.venvs/demo/bin/tfdoctor run --python .venvs/demo examples/crop.py

test-unit: .venvs/unit/.ready
	$(call pytest,.venvs/unit/bin) tests/unit

test: .venvs/dev/.ready
	$(PYTEST)

test-all: .venvs/dev/.ready $(call ready,$(CI_VERSIONS))
	TFDOCTOR_TEST_PYTHONS=$(call pythons,$(CI_VERSIONS)) $(MAKE) test

test-versions: .venvs/dev/.ready $(call ready,$(VERSIONS))
	TFDOCTOR_TEST_PYTHONS=$(call pythons,$(VERSIONS)) $(PYTEST) -m versions

# The readers' property tests, with new inputs and many more of them.
fuzz: .venvs/dev/.ready
	$(PYTEST) -m hypothesis --hypothesis-profile fuzz

lint: .venvs/dev/.ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy

docs: .venvs/dev/.ready
	$(DEV)/python scripts/rules_page.py > docs/rules.md

# Adds new events, options, rules and JSON keys to the lists in tests/pinned/.
pin: .venvs/dev/.ready
	$(DEV)/python -m tests.support.interface

bench: .venvs/dev/.ready $(call ready,$(CI_VERSIONS))
	$(DEV)/python -m pip install -q -e ".[bench]"
	$(DEV)/python benchmarks/overhead.py
	$(DEV)/python benchmarks/overhead.py --gpu --wrappers tfdoctor --workloads session function eager
	$(DEV)/python benchmarks/accuracy.py $(DEV)/python $(subst :, ,$(call pythons,$(CI_VERSIONS)))
	$(DEV)/python benchmarks/watcher.py
	$(DEV)/python benchmarks/startup.py
	$(DEV)/python benchmarks/long_runs.py
	$(DEV)/python benchmarks/reading.py

clean:
	rm -rf .venvs build dist *.egg-info

.venvs/demo/.ready: EXTRAS := tensorflow
.venvs/unit/.ready: EXTRAS := unit
.venvs/dev/.ready: EXTRAS := tensorflow,dev
.venvs/demo/.ready .venvs/unit/.ready .venvs/dev/.ready: setup.cfg
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -e ".[$(EXTRAS)]"
	touch $@

.venvs/tf-%/.ready: scripts/old_tensorflow.sh
	scripts/old_tensorflow.sh $* $(@D)
	touch $@
