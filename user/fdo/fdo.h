/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exports for feedback-directed optimisation. Given the wrong input, the tools that read them write
 * an empty or a false profile and exit with 0. So whatever would lead to that is caught here.
 */
#pragma once

#include "fdo/flow.h"

/* One export for one binary. */
struct fdo {
	struct binary_file *file;
	struct code *code;
	struct flow *flow;
	const char *profile_name;
	const char *saved_as; /* where the next command will find the export */

	/* The results. */
	GString *bytes;
	GPtrArray *warnings;
	GPtrArray *steps; /* what to do next: commands, and last perhaps a sentence */
};

/* @binary is a path, or NULL. The caller sets saved_as, and then calls one of the formats. */
int fdo_new(const struct profile *profile, const char *profile_name,
	    const struct selection *selection, const char *binary, struct fdo **result,
	    struct error *error);
void fdo_free(struct fdo *fdo);
DEFINE_OWNED(fdo)

int fdo_llvm(struct fdo *fdo, struct error *error);
int fdo_bolt(struct fdo *fdo, struct error *error);
int fdo_autofdo(struct fdo *fdo, struct error *error);
int fdo_gcc(struct fdo *fdo, struct error *error);

/* The rest is for the formats. */

#define fdo_warn(fdo, ...) g_ptr_array_add((fdo)->warnings, g_strdup_printf(__VA_ARGS__))
#define fdo_step(fdo, ...) g_ptr_array_add((fdo)->steps, g_strdup_printf(__VA_ARGS__))

/* The name of a tool. If PATH lacks it, a warning says to install Debian's @package. */
char *fdo_tool(struct fdo *fdo, const char *name, const char *package);

/* A quoted name for a later step's result: the binary's with @suffix, and none of the inputs. */
char *fdo_result_name(const struct fdo *fdo, const char *suffix);

/* Fails if no range lies in @known, and warns if many do not. They then lack @what. */
int fdo_check_coverage(struct fdo *fdo, const GArray *known, const char *what, const char *remedy,
		       struct error *error);
