/* SPDX-License-Identifier: GPL-2.0-only */
/* Things that hold code: files, the kernel, its modules, and a process's JIT output. */
#pragma once

#include "base/jit_runtime.h"
#include "drops.h"
#include "symbols/request.h"

#include <sys/stat.h>

/* Where a binary's function names come from. */
enum name_source {
	NAMES_NONE,	/* nowhere */
	NAMES_FUNCTION, /* it is one function, whose name is the path */
	NAMES_ELF,	/* the file in fd */
	NAMES_KERNEL,	/* /proc/kallsyms */
	NAMES_MODULE,
	NAMES_SOURCE, /* it is the source of interpreted code, whose places come named */
	NAMES_JIT,    /* its listings */
};

struct file_id {
	uint64_t device;
	uint64_t inode;
};

/* A perf map or a jitdump. It need not exist yet. */
struct jit_listing {
	struct mapped_binary
		*file;	/* counts as a user; the path is a name in the directory in fd */
	uint64_t inode; /* of a dump */
	uid_t owner;	/* of a map's process, as is the next */
	time_t process_start;
	struct jit_state state;

	/* At the last look. */
	uint64_t size; /* 0 if it was missing; UINT64_MAX before the first */
	uint64_t written;
	bool has_changed;
	uint64_t reported;	  /* the time of the last change that ended a batch */
	uint64_t unchanged_until; /* when it was last seen to be so */
};

/* Samples with a process's generated code on the stack. */
struct jit_faults {
	uint32_t samples, unnamed, broken;
};

struct mapped_binary {
	enum name_source kind;
	const char *name;	  /* the "object" label */
	struct build_id build_id; /* of a live file, known once it has been sampled */
	/* Its offsets would give away runtime addresses, so they must not leave the agent. */
	bool offsets_are_addresses;

	char *path;
	char *anchor; /* the kernel's symbol at offset 0, or NULL */
	/* Of O_PATH, so no driver or lease sees it. Closed when unused, as it pins its mount. */
	int fd;
	bool lacks_descriptor; /* there were too many */
	struct stat status;    /* of the file that the names are from */
	long filesystem;       /* its type, or 0 if that has not been asked */
	bool has_elf_magic;    /* as seen before the parser has said what it is */
	uint32_t tid;	       /* a live thread through whose root to look for debug files, or 0 */
	struct file_id id;     /* of a live file, as perf reports it */
	bool is_unreached;     /* it could not be had */
	uint64_t checked;      /* when the file in fd was last seen to be unchanged */
	uint64_t start;	       /* of a module */
	uint64_t loaded;       /* by when it was there; 0 if before the agent started */
	struct {
		GArray *listings;		   /* struct jit_listing, the most trusted first */
		const struct jit_runtime *runtime; /* or NULL */
		uint64_t first, last;		   /* when the wanted addresses were sampled */
		uint64_t watched_until;		   /* for jit_any_changed() */
		struct jit_faults faults;
	} jit;

	const struct jit_runtime *compiler; /* the JIT compiler that it is part of, or NULL */

	/* For the namer. */
	GArray *ranges; /* struct symbol_range, ascending: the replies so far */
	GArray *wanted; /* uint64_t, or NULL */
	struct elf_identity *identity;
	unsigned int checked_batch;
	unsigned int asked_batch;
	unsigned int busy_since;  /* the pass that started its open request, or 0 */
	unsigned int busy_batch;  /* the batch of that pass */
	unsigned int nr_requests; /* behind the ranges */
	unsigned int failures;	  /* of parser processes, on its file */
	uint64_t retry_after;	  /* the last of those; 0 once that time has passed */
	bool is_over_limit;	  /* the last reply said so of its file */

	/* For the unwinder. */
	uint64_t unwind_key;	 /* of its rows in the cache, or 0 */
	uint64_t unwind_retry;	 /* after a parser has failed on it: when to try again */
	uint32_t last_asked_tid; /* its tid when files_are_fleeting() was last asked */

	/* For runtime/. */
	struct elf_runtime *runtime; /* NULL unless it holds an interpreter */
	uint64_t examine_after;	     /* UINT64_MAX once it has been examined for one */
	bool is_urgent;		     /* a process that maps it must be noted at its first sample */
	bool is_name_judged;

	unsigned int users;  /* mappings, places and requests */
	uint64_t idle_since; /* 0 while it has any */
	char *key;
};

/* Code, in terms that mean the same in every process. */
struct mapped_place {
	struct mapped_binary *binary; /* NULL: unknown */
	uint64_t offset;	      /* into its file; for the kernel, from its anchor */
	const char *function;	      /* NULL: unknown, or not looked up yet */
	const char *symbol;	      /* or NULL: see function_name_new() */
	uint64_t function_start;      /* an offset, if has_start */
	uint64_t first, last;	      /* when it was sampled */
	bool has_start;
	bool was_replaced; /* it is generated code that changed in that time */
	bool looked_up;
	enum skid_drop unnamed; /* the limit that left it without a function, or 0 */
};

/* An offset into a NAMES_SOURCE is a line, and in its upper half the first line of its function. */
static inline uint64_t source_offset(uint32_t line, uint32_t function_line)
{
	return (uint64_t)function_line << 32 | line;
}

/* Both accept NULL. An unused binary stays with its names until binaries_sweep() lets it go. */
static inline struct mapped_binary *binary_use(struct mapped_binary *binary)
{
	if (binary)
		binary->users++;
	return binary;
}

static inline void binary_release(struct mapped_binary *binary)
{
	if (binary)
		binary->users--;
}

#define NR_RECENT 256

struct mapped_binaries {
	GPtrArray *all;
	GHashTable *by_key;
	struct mapped_binary *recent[NR_RECENT]; /* live files, by their inodes; until a sweep */
	bool has_fleeting; /* one has been sampled whose debug file may go with its process */
	unsigned int nr_fds;
	unsigned int max_fds;
};

void binaries_init(struct mapped_binaries *binaries);
void binaries_clear(struct mapped_binaries *binaries);

struct mapped_binary *binaries_find(const struct mapped_binaries *binaries, const char *key);

/*
 * A new NAMES_NONE, which takes @key from any older binary. @key may be NULL. Returns NULL at
 * the limit.
 */
struct mapped_binary *binaries_add(struct mapped_binaries *binaries, const char *key,
				   const char *name, const char *path);

/* Gives @fd to the binary. Returns false, having closed it, if it is -1 or one too many. */
bool binaries_hold(struct mapped_binaries *binaries, struct mapped_binary *binary, int fd);

/* Once a batch: closes the files of unused binaries, and frees those that stay unused. */
void binaries_sweep(struct mapped_binaries *binaries);
