/* SPDX-License-Identifier: GPL-2.0-only */
/* A summary for people to read, or the same as JSON. Each table has at most @top rows. */
#pragma once

#include "export/summary.h"

void report_print(const struct summary *summary, unsigned int top, FILE *out);
void report_print_json(const struct summary *summary, unsigned int top, FILE *out);
