// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/object.h"

#include "base/name.h"

#include <sys/resource.h>

#define MAX_OBJECTS 32768

/* An unused object is kept for the next run of its program, within these limits. */
#define MAX_IDLE_WINDOWS 400
#define MAX_IDLE_OBJECTS 1024

static void object_destroy(void *data)
{
	struct object *object = data;

	name_unref(object->name);
	fd_cleanup(&object->fd);
	g_array_unref(object->ranges);
	g_clear_pointer(&object->wanted, g_array_unref);
	g_free(object->identity);
	g_free(object->anchor);
	g_free(object->path);
	g_free(object->key);
	g_free(object);
}

void objects_init(struct objects *objects)
{
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	*objects = (struct objects){
		.all = g_ptr_array_new_with_free_func(object_destroy),
		.by_key = g_hash_table_new(g_str_hash, g_str_equal),
		/* The other half is for events, questions and connections. */
		.max_fds = MIN(files.rlim_cur / 2, MAX_OBJECTS),
	};
}

void objects_clear(struct objects *objects)
{
	g_clear_pointer(&objects->by_key, g_hash_table_unref);
	g_clear_pointer(&objects->all, g_ptr_array_unref);
}

struct object *objects_find(const struct objects *objects, const char *key)
{
	return g_hash_table_lookup(objects->by_key, key);
}

struct object *objects_add(struct objects *objects, const char *key, const char *name,
			   const char *path)
{
	struct object *object;

	if (objects->all->len >= MAX_OBJECTS)
		return NULL;

	object = g_new(struct object, 1);
	*object = (struct object){
		.name = name_new(name),
		.path = g_strdup(path),
		.fd = -1,
		.ranges = symbol_ranges_new(),
		.key = g_strdup(key),
	};
	g_ptr_array_add(objects->all, object);
	if (key)
		g_hash_table_replace(objects->by_key, object->key, object);
	return object;
}

bool objects_hold(struct objects *objects, struct object *object, int fd)
{
	if (!object || objects->nr_fds >= objects->max_fds)
		fd_cleanup(&fd);
	if (fd < 0)
		return false;
	object->fd = fd;
	objects->nr_fds++;
	return true;
}

void objects_sweep(struct objects *objects)
{
	unsigned int nr_idle = 0;

	/* Newest first, so that the oldest are the ones over the limit. */
	for (unsigned int i = objects->all->len; i-- > 0;) {
		struct object *object = objects->all->pdata[i];
		bool findable;

		if (object->users) {
			object->idle_windows = 0;
			continue;
		}
		objects->nr_fds -= object->fd >= 0;
		fd_cleanup(&object->fd);

		findable = object->key && objects_find(objects, object->key) == object;
		if (findable && (object->ranges->len || object->failures) &&
		    ++object->idle_windows <= MAX_IDLE_WINDOWS && ++nr_idle <= MAX_IDLE_OBJECTS)
			continue;
		if (findable)
			g_hash_table_remove(objects->by_key, object->key);
		g_ptr_array_remove_index(objects->all, i);
	}
}
