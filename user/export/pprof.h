/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "export/selection.h"

/*
 * The samples as a gzipped pprof message, with two values for each event: samples, and their
 * periods. Addresses are file offsets, so pprof can find source lines in the binaries.
 */
GBytes *pprof_encode(const struct profile *profile, const struct selection *selection);
