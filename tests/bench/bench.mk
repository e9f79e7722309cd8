# SPDX-License-Identifier: GPL-2.0-only
# What the agent costs. docs/benchmarks.md has the methods. BENCH_ARGS=--trial makes each run short.

COST_BENCHES := edges busy ordinary starts latency scale switches python

BENCH = SKIDLESS_BUILD=$(abspath $(BUILD)) RECORDINGS=$(abspath $(RECORDINGS)) \
	$(PYTHON) -B tests/bench/$(1).py $(BENCH_ARGS)

.PHONY: bench-programs bench-cost bench-accounting bench-guest $(addprefix bench-,$(COST_BENCHES))

bench-programs:
	@scripts/install-packages build lib bench
	@$(SUBMAKE) all $(BUILD)/tests/bench/accounting

# One after the other, whatever -j says.
bench-cost:
	@$(MAKE) --no-print-directory -j1 -k $(addprefix bench-,accounting $(COST_BENCHES) answers page)

bench-ordinary: bench-services
.PHONY: bench-services
bench-services:
	@scripts/install-packages test

bench-accounting: bench-programs
	@$(BUILD)/tests/bench/accounting $(BENCH_ARGS) $(BENCH_RECORDINGS)

$(addprefix bench-,$(COST_BENCHES)): bench-%: bench-programs
	@$(call BENCH,$*)

bench-guest: guest-packages
	@$(call BENCH,guest)

.PHONY: bench-answers bench-page
bench-answers bench-page: bench-%: bench-programs
	@scripts/install-packages test
	@$(call BENCH,$*)
