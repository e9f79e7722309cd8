/* SPDX-License-Identifier: GPL-2.0-only */
/* Things that hold code: files, the kernel, its modules, and a process's JIT output. */
#pragma once

#include "symbols/question.h"

#include <sys/stat.h>

/* Where an object's function names come from. */
enum object_kind {
	OBJECT_NAMELESS, /* nowhere */
	OBJECT_FUNCTION, /* it is one function, whose name is the path */
	OBJECT_ELF,	 /* the file in fd */
	OBJECT_KERNEL,	 /* /proc/kallsyms */
	OBJECT_MODULE,
	OBJECT_JIT, /* the map file named by the path, in the directory in fd */
};

struct file_id {
	uint64_t device;
	uint64_t inode;
};

struct object {
	enum object_kind kind;
	const char *name;	  /* the "object" label */
	struct build_id build_id; /* of a live file, known once it has been sampled */
	/* Its offsets would give away runtime addresses, so they must not leave the agent. */
	bool offsets_are_addresses;

	char *path;
	char *anchor; /* the kernel's symbol at offset 0, or NULL */
	/* Of O_PATH, so no driver or lease sees it. Closed when unused, as it pins its mount. */
	int fd;
	struct stat status; /* of the file that the names are from */
	uint32_t tid;	    /* a live thread through whose root to look for debug files, or 0 */
	struct file_id unreached; /* of a live file that could not be had; else zeros */
	uint64_t start;		  /* of a module */
	uint64_t loaded;	  /* by when it was there; 0 if before the agent started */
	struct {
		uid_t owner;
		time_t process_start;
	} jit;

	/* For the namer. */
	GArray *ranges; /* struct symbol_range, ascending: the answers so far */
	GArray *wanted; /* uint64_t, or NULL */
	struct elf_identity *identity;
	unsigned int checked_window;
	unsigned int asked_window;
	unsigned int busy_since;   /* the pass that started its open question, or 0 */
	unsigned int busy_window;  /* the window of that pass */
	unsigned int nr_questions; /* behind the ranges */
	unsigned int failures;	   /* of parser processes, on its file */
	unsigned int retry_window;

	unsigned int users; /* mappings, locations and questions */
	unsigned int idle_windows;
	char *key;
};

/* Code, in terms that mean the same in every process. */
struct location {
	struct object *object; /* NULL: unknown */
	uint64_t offset;       /* into its file; for the kernel, from its anchor */
	const char *function;  /* NULL: unknown, or not looked up yet */
	bool looked_up;
};

/* Both accept NULL. An unused object stays with its names until objects_sweep() lets it go. */
static inline struct object *object_use(struct object *object)
{
	if (object)
		object->users++;
	return object;
}

static inline void object_release(struct object *object)
{
	if (object)
		object->users--;
}

struct objects {
	GPtrArray *all;
	GHashTable *by_key;
	unsigned int nr_fds;
	unsigned int max_fds;
};

void objects_init(struct objects *objects);
void objects_clear(struct objects *objects);

struct object *objects_find(const struct objects *objects, const char *key);

/*
 * A new OBJECT_NAMELESS, which takes @key from any older object. @key may be NULL. Returns NULL at
 * the limit.
 */
struct object *objects_add(struct objects *objects, const char *key, const char *name,
			   const char *path);

/* Gives @fd to the object. Returns false, having closed it, if it is -1 or one too many. */
bool objects_hold(struct objects *objects, struct object *object, int fd);

/* Once a window: closes the files of unused objects, and frees those that stay unused. */
void objects_sweep(struct objects *objects);
