# Each target makes the environments that it needs under .venvs/.
PYTHON ?= python3
DEV := .venvs/dev/bin
CI_VERSIONS := 2.15 1.15
PYTEST := $(DEV)/pytest -n 2 --dist loadfile

space := $() $()
ready = $(foreach version,$(1),.venvs/tf-$(version)/.ready)
pythons = $(subst $(space),:,$(foreach version,$(1),.venvs/tf-$(version)/bin/python))

.PHONY: demo test test-all lint docs bench clean

demo: .venvs/demo/.ready
	.venvs/demo/bin/tfdoctor run --python .venvs/demo examples/crop.py

test: .venvs/dev/.ready
	$(PYTEST)

test-all: .venvs/dev/.ready $(call ready,$(CI_VERSIONS))
	TFDOCTOR_TEST_PYTHONS=$(call pythons,$(CI_VERSIONS)) $(MAKE) test

lint: .venvs/dev/.ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy

docs: .venvs/dev/.ready
	$(DEV)/python scripts/rules_page.py > docs/rules.md

bench: .venvs/dev/.ready
	$(DEV)/python benchmarks/overhead.py
	$(DEV)/python benchmarks/startup.py

clean:
	rm -rf .venvs build dist *.egg-info

.venvs/demo/.ready: EXTRAS := tensorflow
.venvs/dev/.ready: EXTRAS := tensorflow,dev
.venvs/demo/.ready .venvs/dev/.ready: setup.cfg
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -e ".[$(EXTRAS)]"
	touch $@

.venvs/tf-%/.ready: scripts/old_tensorflow.sh
	scripts/old_tensorflow.sh $* $(@D)
	touch $@
