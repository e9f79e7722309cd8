// SPDX-License-Identifier: GPL-2.0-only
/* Tells x86-64's near branches from its other instructions. */
#include "tracer.h"

#include <string.h>

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

struct instruction decode(const uint8_t *code)
{
	unsigned int at = 0;

	while (at < INSTRUCTION_BYTES - 2 && is_prefix(code[at]))
		at++;

	switch (code[at]) {
	case 0x70 ... 0x7f: /* jcc */
	case 0xe0 ... 0xe3: /* loop, jrcxz */
		return (struct instruction){ PERF_BR_COND, at + 2 };
	case 0x0f:
		if ((code[at + 1] & 0xf0) == 0x80)
			return (struct instruction){ PERF_BR_COND, at + 6 };
		break;
	case 0xe9:
	case 0xeb:
		return (struct instruction){ PERF_BR_UNCOND };
	case 0xe8:
		return (struct instruction){ PERF_BR_CALL };
	case 0xc2:
	case 0xc3:
		return (struct instruction){ PERF_BR_RET };
	case 0xff: /* the operation is in the "reg" field of the next byte */
		if ((code[at + 1] >> 3 & 7) == 2)
			return (struct instruction){ PERF_BR_IND_CALL };
		if ((code[at + 1] >> 3 & 7) == 4)
			return (struct instruction){ PERF_BR_IND };
		break;
	}
	return (struct instruction){ PERF_BR_UNKNOWN };
}
