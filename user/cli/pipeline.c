// SPDX-License-Identifier: GPL-2.0-only
#include "cli/pipeline.h"

#include <poll.h>

/* Behind a file that is very slow to read, the oldest then goes out with the names that it has. */
#define MAX_WAITING_WINDOWS 4

int pipeline_new(const struct attribute_options *options,
		 void (*publish)(void *data, const struct window *window), void *data,
		 struct pipeline **result, struct error *error)
{
	owned(pipeline) struct pipeline *pipeline = g_new0(struct pipeline, 1);
	int r;

	pipeline->publish = publish;
	pipeline->data = data;
	r = attribute_new(options, &pipeline->attribute, error);
	if (r < 0)
		return r;
	r = namer_new(&pipeline->attribute->objects, &pipeline->namer, error);
	if (r < 0)
		return r;
	if (options->live)
		namer_preload_kernel(pipeline->namer);
	*result = g_steal_pointer(&pipeline);
	return 0;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	while (pipeline->windows.length)
		window_free(g_queue_pop_head(&pipeline->windows));
	namer_free(pipeline->namer);
	attribute_free(pipeline->attribute);
	g_free(pipeline);
}

void pipeline_advance(struct pipeline *pipeline)
{
	struct window *oldest;

	namer_collect(pipeline->namer);
	while ((oldest = g_queue_peek_head(&pipeline->windows)) &&
	       (namer_name(pipeline->namer, oldest->locations) ||
		pipeline->windows.length > MAX_WAITING_WINDOWS)) {
		pipeline->publish(pipeline->data, oldest);
		window_free(g_queue_pop_head(&pipeline->windows));
		namer_end_window(pipeline->namer);
	}
}

void pipeline_add(struct pipeline *pipeline, const struct counts *counts, const char *const *events,
		  uint64_t horizon)
{
	g_queue_push_tail(&pipeline->windows, window_build(counts, pipeline->attribute, events));
	attribute_expire(pipeline->attribute, horizon);
	pipeline_advance(pipeline);
}

void pipeline_finish(struct pipeline *pipeline)
{
	struct pollfd answers = { namer_fd(pipeline->namer), POLLIN };

	while (pipeline->windows.length) {
		poll(&answers, 1, -1);
		pipeline_advance(pipeline);
	}
}
