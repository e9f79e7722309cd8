/* SPDX-License-Identifier: GPL-2.0-only */
/* What loading any of the BPF objects takes. */
#pragma once

#include "base/error.h"

/* Silences libbpf, unless SKIDLESS_DEBUG is set. */
void loading_set_log(void);

/* Words the failure @r of a @step such as "load the BPF programs", and returns it. */
int loading_failed(int r, const char *step, struct error *error);
