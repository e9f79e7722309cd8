// SPDX-License-Identifier: GPL-2.0-only
//
// void transfers_a(long rounds), and transfers_b, a copy at other addresses.
//
// A round makes one transfer of every kind that user code can, always in the same order. Each
// goes from the symbol COPY_KIND_from to COPY_KIND_to.

.macro mark name
	.globl \name
\name:
.endm

.macro transfers copy
	.type transfers_\copy, @function
	mark transfers_\copy
	mv	a1, ra
	lla	a2, \copy\()_indirect_call_to
	lla	a3, \copy\()_indirect_jump_to
	lla	a4, \copy\()_linking_indirect_jump_to

	mark \copy\()_branch_to
1:	beqz	a0, 2f			// never taken, so never recorded
	mark \copy\()_call_from
	jal	ra, \copy\()_call_to
	mark \copy\()_return_to
	nop
	mark \copy\()_indirect_call_from
	jalr	t0, 0(a2)
	mark \copy\()_coroutine_swap_to
	nop
	mark \copy\()_jump_from
	j	\copy\()_jump_to

	mark \copy\()_call_to
	nop
	mark \copy\()_return_from
	ret

	mark \copy\()_indirect_call_to
	nop
	mark \copy\()_coroutine_swap_from
	jalr	ra, 0(t0)

	mark \copy\()_jump_to
	nop
	mark \copy\()_indirect_jump_from
	jr	a3

	mark \copy\()_indirect_jump_to
	nop
	mark \copy\()_linking_jump_from
	jal	a5, \copy\()_linking_jump_to

	mark \copy\()_linking_jump_to
	nop
	mark \copy\()_linking_indirect_jump_from
	jalr	a5, 0(a4)

	mark \copy\()_linking_indirect_jump_to
	addi	a0, a0, -1
	mark \copy\()_branch_from
	bnez	a0, 1b			// to a global symbol, this would become a jump

2:	mv	ra, a1
	ret
	.size transfers_\copy, . - transfers_\copy
.endm

	.text
	.option norelax
	transfers a
	transfers b

	.section .note.GNU-stack, "", @progbits
