/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the kernel what only a BPF helper can answer. */
#pragma once

#include "base/error.h"
#include "base/util.h"

/* Whether the kernel has bpf_get_branch_snapshot(), and if asked, a driver that answers it. */
int query_snapshot(bool ask_driver, struct error *error);

struct symbol_query;

/* NULL before Linux 5.13, or without the privilege. */
struct symbol_query *symbol_query_new(void);
void symbol_query_free(struct symbol_query *query);
DEFINE_OWNED(symbol_query)

/*
 * What printk's %pS makes of @address: "NAME+0xOFFSET/0xSIZE", for a module with " [MODULE]", or
 * else a bare number. The text holds until the next call. The caller has raised PRIVILEGE_MAPS.
 */
const char *symbol_query_run(struct symbol_query *query, uint64_t address);
