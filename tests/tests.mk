# SPDX-License-Identifier: GPL-2.0-only
# Tests, benchmarks and linters. The top Makefile includes this.

# Public recordings from real machines. They are not part of the project; tests that need them skip.
RECORDINGS ?= ../shared/recordings

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# One version, which Debian 12 and 13 both have: each formats and warns a little differently.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

SUBMAKE = $(MAKE) --no-print-directory -j$$(nproc)
PYTEST = SKIDLESS_BUILD=$(abspath $(BUILD)) RECORDINGS=$(abspath $(RECORDINGS)) \
	$(PYTHON) -B -m pytest -q -rs -p no:cacheprovider $(PYTEST_ARGS)

.PHONY: test test-unit test-e2e test-programs sanitized bench bench-fleet lint

test:
	@scripts/install-packages build lib test
	@$(MAKE) --no-print-directory test-unit test-e2e

test-programs: all $(UNIT_TESTS)

sanitized:
	@$(SUBMAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZE)' test-programs

test-unit: sanitized
	@$(SUBMAKE) test-programs
	@set -e; for test in $(UNIT_TESTS) $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/sanitized/%); do \
		echo "$$test"; G_SLICE=always-malloc $$test; done

test-e2e: sanitized
	@$(SUBMAKE) all
	$(PYTEST) tests/e2e

$(BUILD)/tests/unit/%.o: USER_CFLAGS += -fno-omit-frame-pointer

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS) -lcmocka

BENCH_RECORDINGS = $(wildcard $(addprefix $(RECORDINGS)/,skylake-lbr-loop.data \
	sandybridge-lbr-system.data sandybridge-lbr-callchain-raw.data) tests/data/*.data)

# One after the other, whatever -j says.
bench:
	@$(MAKE) --no-print-directory -j1 -k bench-cost bench-profiles bench-fleet bench-sources

bench-fleet: bench-programs
	@scripts/install-packages test
	@$(call BENCH,fleet)

$(BUILD)/tests/bench/accounting.o: $(BUILD)/generated/baselines.skel.h

$(BUILD)/generated/baselines.skel.h: $(BUILD)/tests/bench/baselines.bpf.o
	$(skeleton)

$(BUILD)/tests/bench/accounting: %: %.o $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

# Found without git, so that an unpacked archive can be checked too.
FILES = $(shell find . -name .git -prune -o -path ./$(BUILD) -prune -o -type f -print)
C_FILES = $(filter %.c %.h %.cc,$(FILES))
SCRIPTS_IN = $(shell grep -lE '^\#!.*\b($(1))\b' $(filter-out %.patch %.md,$(FILES)))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/%.tidy,$(SOURCES))

lint:
	@scripts/install-packages build lib test lint
	@echo clang-format; $(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@echo layers; scripts/check-layers
	@echo shellcheck; shellcheck -x $(call SCRIPTS_IN,sh|bash)
	@echo flake8; $(PYTHON) -m flake8 $(sort $(filter %.py,$(FILES)) $(call SCRIPTS_IN,python3))
	@$(SUBMAKE) -k BUILD=$(BUILD)/lint WERROR=1 strict

.PHONY: strict
strict: test-programs $(BUILD)/tests/bench/accounting $(TIDY_STAMPS)

$(BUILD)/%.tidy: $(BUILD)/%.o .clang-tidy
	$(call say,TIDY)
	$(Q)$(CLANG_TIDY) --quiet $*.c -- $(USER_CFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@
