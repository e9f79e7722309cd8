/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Functions for injected samples to name. Each is an endless loop, and then 254 spare addresses.
 * They lie so far apart that no straight run of code could join two of them.
 */
.irp name, alpha, beta, gamma, delta, epsilon, zeta, eta, theta, ghost, landing
	.balign 0x20000, 0xcc
	.globl \name
	.type \name, @function
\name:
	jmp .
	.fill 254, 1, 0x90
	.size \name, . - \name
.endr
	.balign 0x20000, 0xcc

.section .note.GNU-stack, "", @progbits
