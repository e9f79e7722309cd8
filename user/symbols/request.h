/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interface of symbols/: descriptors and offsets in, names out. The files are untrusted. No
 * symbol table of a program is kept; each request streams through it, so memory does not depend on
 * its size.
 */
#pragma once

#include "base/build_id.h"
#include "base/util.h"
#include "symbols/names.h"
#include "symbols/runtime.h"
#include "unwinding.h"

#include <limits.h>

#define MAX_DEBUG_FILES 8

/* A file counts as small if its functions start and end in no more places than this. */
#define MAX_SMALL_EDGES 2048

/* What is past this in a table goes unread. */
#define MAX_SYMBOLS (16 * MIB)

/* Of unwind rules in one reply. Code whose rule is past this has none. */
#define MAX_RULES (UINT16_MAX + 1)

/* A process's own perf map and jitdump, and those of the processes that it was forked from. */
#define MAX_JIT_FILES 6

/* Of the names that an address of JIT code has had, one after the other, within a batch. */
#define MAX_JIT_HISTORY 16

/*
 * Most variables are nowhere in their file. The offset of one is that which it would have if the
 * mapping of the code reached to it, plus this origin. That puts it apart from all code.
 */
#define VARIABLES_ORIGIN (1ULL << 62)
#define VARIABLES_FROM	 (VARIABLES_ORIGIN / 2)

/* Offsets that are all in one function, both ends included. */
struct symbol_range {
	uint64_t first;
	uint64_t last;
	const char *name;   /* a reference; NULL if none is known */
	const char *symbol; /* a reference or NULL: see function_name_new() */
	union {
		uint64_t function_start; /* an offset, if has_start; it may have no name */
		/* JIT code: when it got the name. Ranges of the same offsets follow for before. */
		uint64_t since;
	};
	bool has_start;
	bool is_used; /* for whoever keeps it */
};

/* Narrows @range to the offsets from @start up to @end. */
static inline void range_confine(struct symbol_range *range, uint64_t start, uint64_t end)
{
	range->first = MAX(range->first, start);
	range->last = MIN(range->last, end - 1);
}

/* Narrows it to the side of those on which @offset is. */
static inline void range_exclude(struct symbol_range *range, uint64_t offset, uint64_t start,
				 uint64_t end)
{
	if (start > offset)
		range->last = MIN(range->last, start - 1);
	else if (end <= offset)
		range->first = MAX(range->first, end);
}

/* Times are on the monotonic clock. */
struct jit_state {
	uint64_t is_dump;
	uint64_t changed;	 /* when it was last written */
	uint64_t known_size;	 /* at the batch before; what follows is new */
	uint64_t known_until;	 /* when it was last seen to be that long */
	uint64_t inherited_size; /* of a parent's file, at the fork; else 0 */
};

struct jit_query {
	uint64_t first, last; /* when the addresses were sampled */
	struct jit_state files[MAX_JIT_FILES];
};

struct elf_identity {
	struct build_id build_id;
	struct build_id content_id; /* if it has no build ID: see elf_content_id() */
	bool is_elf;
	bool has_symtab;
	char debuglink[NAME_MAX + 1]; /* the name of its debug file, or empty */
	uint32_t debuglink_crc;
};

enum request_kind {
	REQUEST_IDENTITY, /* of the ELF file in fd */
	REQUEST_ELF,	  /* offsets into the ELF file in fd, or from its anchor */
	REQUEST_JIT,	  /* addresses in the perf map or jitdump in fd, or else in debug_fds */
	REQUEST_KERNEL,	  /* offsets into the running kernel from its anchor, or into a module */
	REQUEST_UNWIND,	  /* the offsets of pages of the ELF file in fd, for their rows */
	REQUEST_RUNTIME,  /* the interpreter in the ELF file in fd */
};

struct request {
	enum request_kind kind;
	int fd;
	int debug_fds[MAX_DEBUG_FILES]; /* candidates; one is used only if it belongs to fd */
	unsigned int nr_debug_fds;
	GArray *offsets; /* uint64_t, ascending; a REQUEST_IDENTITY has none */
	char *anchor;	 /* the symbol that is at offset 0, or NULL */
	bool wants_all;	 /* if the ELF file is small, the ranges are to cover all of it */
	struct jit_query jit;
	char *module; /* as "[name]", or NULL */
	uint64_t module_start;
	uint64_t module_time;			   /* when it was known to be loaded */
	void *owner;				   /* not touched here */
	void (*on_reply)(struct request *request); /* likewise */

	/*
	 * The reply. The ranges ascend, and cover every offset even if the file is broken. Without
	 * a file, or after a failure, there are none.
	 */
	struct elf_identity identity;
	GArray *ranges;
	bool is_over_limit; /* names are missing because the file is too large */
	GArray *rows;  /* struct skid_row, page after page; none if the file is not a program */
	GArray *rules; /* struct skid_rule, by the rows' numbers */
	struct elf_runtime runtime;
	char *failure; /* what became of the process that was to read the file, or NULL */
};

/*
 * The request owns its descriptors, starting with @fd, which may be -1. In the agent they are of
 * O_PATH, and the files are open only while they are passed to a parser.
 */
struct request *request_new(enum request_kind kind, int fd);
void request_free(struct request *request);
DEFINE_OWNED(request)

/* request_free(), as GLib's containers want it. */
void request_destroy(void *request);

/* An empty array of struct symbol_range that releases their names. */
GArray *symbol_ranges_new(void);

/* Makes an array of uint64_t ascend, without repeats. */
void offsets_sort(GArray *offsets);
