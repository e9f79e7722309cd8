// SPDX-License-Identifier: GPL-2.0-only
/* A library for reload.c, which spins in the function that -DNAME names. */
#include "spin.h"

static DEFINE_SPINNER(NAME)

void (*const spinner)(long) = NAME;
