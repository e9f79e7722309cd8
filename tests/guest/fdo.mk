# SPDX-License-Identifier: GPL-2.0-only
# Optimises a program from its live profile in the RISC-V guest. See docs/optimising.md.

.PHONY: test-fdo

test-fdo: guest-packages
	@scripts/install-packages test guest-fdo
	@$(SUBMAKE) all
	$(call GUEST_TESTS,test_riscv_fdo.py) -s
