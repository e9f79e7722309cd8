// SPDX-License-Identifier: GPL-2.0-only
#include "profile/spool.h"

#include "base/enum_names.h"
#include "base/name.h"
#include "profile/file.h"
#include "profile/outbox.h"
#include "profile/spool_directory.h"

#include <ftw.h>
#include <malloc.h>

/* A window ends early once it takes this much memory. Writing it takes over half as much again. */
#define MAX_WINDOW_BYTES (4 * MIB)

/* It ends with a scrape's batch up to this part of it early, which saves a batch of its own. */
#define EARLY_PART 32

/* A file on its way to the disk. Only its thread touches it until it is done. */
struct write {
	struct spool_options options;
	struct spool_directory *directory;
	struct spool_file file;
	GBytes *bytes;
	struct error error; /* empty if it went well */
	int is_done;
};

struct spool {
	struct spool_options options;
	struct spool_directory *directory;
	struct origin *machine;
	struct profile *profile;
	uint64_t began;
	bool is_empty;

	struct write write;
	GThread *writer;
	uint64_t nr_lost;
	struct error why_lost;
};

static void begin_window(struct spool *spool)
{
	profile_free(spool->profile);
	spool->profile = profile_new();
	spool->profile->is_never_shown = true;
	spool->began = now_ns();
	spool->is_empty = true;
}

int spool_new(const struct spool_options *options, const struct spool *old, struct spool **result,
	      struct error *error)
{
	struct spool spool = { *options };
	int r;

	if (!options->directory)
		return 0;
	r = spool_directory_open(options->directory, old ? old->directory : NULL, &spool.directory,
				 error);
	if (r < 0)
		return r;
	spool.options.directory = g_strdup(options->directory);
	*result = g_memdup2(&spool, sizeof(spool));
	return 0;
}

void spool_start(struct spool *spool, const struct origin *machine)
{
	const struct spool_options *options = &spool->options;

	spool_files_sweep(options->directory);
	spool_directory_prune(spool->directory, options->max_size, options->max_age, "");
	spool->machine = origin_copy(machine);
	begin_window(spool);
}

/* The next window says so too, for those who have only the profiles. */
static void lose_window(struct spool *spool, const struct error *why)
{
	const struct profile_drop drop = { 1, name_new(drop_name(DROP_WINDOW_UNSAVED)) };

	spool->nr_lost++;
	spool->why_lost = *why;
	profile_add_drop(spool->profile, &drop, 1);
	name_unref(drop.reason);
}

static int save(struct write *write)
{
	const struct spool_options *options = &write->options;
	g_autofree char *path = g_build_filename(options->directory, write->file.name, NULL);
	g_autoptr(GError) failure = NULL;
	size_t size;
	const char *bytes = g_bytes_get_data(write->bytes, &size);
	int r;

	write->error.text[0] = '\0';
	if (size > options->max_size)
		return fail(&write->error, -EFBIG,
			    "a window of %zu bytes does not fit in %s: raise --spool-size", size,
			    options->directory);
	if (!g_file_set_contents_full(path, bytes, (gssize)size,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0640, &failure)) {
		/* GLib has no code for a quota that is used up. */
		bool is_full = failure->code == G_FILE_ERROR_NOSPC ||
			       g_str_has_suffix(failure->message, g_strerror(EDQUOT));

		return fail(&write->error, is_full ? -ENOSPC : -EIO,
			    "cannot write a window to %s: %s", options->directory,
			    file_error_cause(failure));
	}
	r = options->is_pushed ? outbox_add(options->directory, &write->file, &write->error) : 0;
	if (r < 0)
		unlink(path);
	return r == -EDQUOT ? -ENOSPC : r;
}

/*
 * Room is made once for each window. If another program takes it at once, the history is given up
 * no faster than twice the pace at which it was made.
 */
static void *write_file(void *data)
{
	struct write *write = data;
	const struct spool_options *options = &write->options;
	int r = spool_directory_restore(write->directory, &write->error) ?: save(write);

	if (r == -ENOSPC &&
	    spool_directory_make_room(write->directory, 2 * g_bytes_get_size(write->bytes)))
		r = save(write);
	if (r != -EBUSY)
		spool_directory_prune(write->directory, options->max_size, options->max_age,
				      write->file.name);
	g_atomic_int_set(&write->is_done, true);
	return NULL;
}

static void finish_write(struct spool *spool)
{
	if (spool->writer)
		g_thread_join(g_steal_pointer(&spool->writer));
	if (spool->write.error.text[0])
		lose_window(spool, &spool->write.error);
	g_clear_pointer(&spool->write.bytes, g_bytes_unref);
	spool->write = (struct write){};
}

/* A disk may stall for seconds, and the event loop must not. */
static void start_write(struct spool *spool)
{
	struct origin *origin = origin_stamp(spool->machine, spool->began);
	struct write *write = &spool->write;
	int r;

	*write = (struct write){ spool->options, spool->directory, spool_file_for(origin) };
	profile_seal(spool->profile, origin);
	malloc_trim(0); /* this is when the daemon is largest */
	r = profile_encode(spool->profile, "a window", &write->bytes, &write->error);
	begin_window(spool);

	if (r == 0 && !(spool->writer = g_thread_try_new("spool", write_file, write, NULL)))
		error_set(&write->error, "cannot start a thread to write a window");
	if (!spool->writer)
		finish_write(spool);
}

uint64_t spool_window_due(const struct spool *spool)
{
	return spool->began + spool->options.interval;
}

void spool_add(struct spool *spool, const struct batch *batch)
{
	bool is_full;

	if (g_atomic_int_get(&spool->write.is_done))
		finish_write(spool);
	profile_gather(spool->profile, batch);
	spool->is_empty = false;

	is_full = spool->profile->bytes > MAX_WINDOW_BYTES;
	if (!spool->writer && (is_full || now_ns() + spool->options.interval / EARLY_PART >=
						  spool_window_due(spool))) {
		start_write(spool);
	} else if (is_full) {
		struct error why;

		error_set(&why, "the disk under %s is too slow for the windows",
			  spool->options.directory);
		begin_window(spool);
		lose_window(spool, &why);
	}
}

void spool_flush(struct spool *spool)
{
	finish_write(spool);
	if (spool->is_empty)
		return;
	start_write(spool);
	finish_write(spool);
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	finish_write(spool);
	profile_free(spool->profile);
	origin_free(spool->machine);
	spool_directory_free(spool->directory);
	g_free((char *)spool->options.directory);
	g_free(spool);
}

uint64_t spool_take_lost(struct spool *spool, struct error *why)
{
	uint64_t nr_lost = spool->nr_lost;

	if (nr_lost)
		*why = spool->why_lost;
	spool->nr_lost = 0;
	return nr_lost;
}

const char *spool_path(const struct spool *spool)
{
	return spool->options.directory;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at)
{
	return remove(path);
}

void spool_remove(const char *directory)
{
	nftw(directory, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}
