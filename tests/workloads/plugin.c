// SPDX-License-Identifier: GPL-2.0-only
/* A library for reload.c, which spins in the function that -DNAME names. */
#include "spin.h"

static KEEP void NAME(long rounds)
{
	spin(rounds);
}

void (*const spinner)(long) = NAME;
