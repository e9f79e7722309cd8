# SPDX-License-Identifier: GPL-2.0-only
# How small profiles are, and what merging them costs. See docs/optimising.md.

.PHONY: bench-profiles

bench-profiles: guest-packages
	@scripts/install-packages test
	@$(SUBMAKE) all $(BUILD)/tests/bench/profiles
	@$(PYTHON) -B tests/bench/profiles.py $(BUILD)

$(BUILD)/tests/bench/profiles: %: %.o $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

strict: $(BUILD)/tests/bench/profiles
