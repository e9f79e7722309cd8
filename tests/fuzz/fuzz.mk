# SPDX-License-Identifier: GPL-2.0-only
# A libFuzzer target for each parser. With FUZZ_ARGS='-max_total_time=600', `make fuzz` searches on.

FUZZ_CC ?= clang-19
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

# By count and not by time, so that a slow machine tries the same inputs as a fast one.
FUZZ_ARGS ?= -seed=1 -runs=20000

.PHONY: fuzz fuzz-seeds fuzz-runs

fuzz:
	@scripts/install-packages build lib fuzz
	@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) \
		CFLAGS='-O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link' fuzz-runs

fuzz-runs: $(addprefix fuzz-run-,$(FUZZERS))

fuzz-seeds:
	@$(PYTHON) -B tests/fuzz/seeds.py $(BUILD)/corpus

fuzz-run-%: $(BUILD)/tests/fuzz/fuzz_% fuzz-seeds
	@G_SLICE=always-malloc G_DEBUG=fatal-criticals $< -max_len=16384 -timeout=60 $(FUZZ_ARGS) \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* >$<.log 2>&1 || \
		{ tail -n 60 $<.log; exit 1; }
	@printf '  %-10s %s\n' $* "$$(grep DONE $<.log)"

# The demangler is a library's, and what it does with a hostile name is the sandbox's business.
$(BUILD)/tests/fuzz/fuzz_elf: LDFLAGS += -Wl,--wrap=cplus_demangle

$(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%): %: %.o $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(LIB_LDLIBS)

$(BUILD)/tests/fuzz/fuzz_events: $(BUILD)/tests/unit/fake_sysfs.o
