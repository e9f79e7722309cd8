# SPDX-License-Identifier: GPL-2.0-only
# Tests, benchmarks and linters. The top Makefile includes this.

# Public recordings from real machines. They are not part of the project; tests that need them skip.
RECORDINGS ?= ../shared/recordings

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SUBMAKE = $(MAKE) --no-print-directory -j$$(nproc)
PYTEST = SKIDLESS_BUILD=$(abspath $(BUILD)) RECORDINGS=$(abspath $(RECORDINGS)) \
	$(PYTHON) -B -m pytest -q -rs -p no:cacheprovider $(PYTEST_ARGS)

.PHONY: test test-unit test-e2e test-programs sanitized bench lint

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

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS) -lcmocka

BENCH_RECORDINGS = $(wildcard $(addprefix $(RECORDINGS)/,skylake-lbr-loop.data \
	sandybridge-lbr-system.data sandybridge-lbr-callchain-raw.data) tests/data/*.data)

bench:
	@$(SUBMAKE) all $(BUILD)/tests/bench/accounting
	@$(BUILD)/tests/bench/accounting $(BENCH_RECORDINGS)
	@$(PYTHON) -B tests/bench/memory.py $(BUILD)/skidless

$(BUILD)/tests/bench/accounting.o: $(BUILD)/generated/baselines.skel.h

$(BUILD)/generated/baselines.skel.h: $(BUILD)/tests/bench/baselines.bpf.o
	$(skeleton)

$(BUILD)/tests/bench/accounting: %: %.o $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)
