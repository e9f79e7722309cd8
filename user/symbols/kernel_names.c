// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kernel_names.h"

#include "symbols/answer.h"

#include <sys/eventfd.h>

static void *read_and_answer(void *data)
{
	struct kernel_names *names = data;

	kallsyms_answer(names->reading, &names->kallsyms);
	__atomic_store_n(&names->is_done, true, __ATOMIC_RELEASE);
	eventfd_write(names->wake_fd, 1);
	return NULL;
}

static struct question *join(struct kernel_names *names)
{
	pthread_join(names->thread, NULL);
	names->is_done = false;
	return g_steal_pointer(&names->reading);
}

void kernel_names_clear(struct kernel_names *names)
{
	if (names->reading)
		question_free(join(names));
	g_queue_clear_full(&names->asked, question_destroy);
	g_clear_pointer(&names->kallsyms, kallsyms_free);
}

void kernel_names_advance(struct kernel_names *names, GQueue *answered)
{
	struct question *question;

	if (__atomic_load_n(&names->is_done, __ATOMIC_ACQUIRE))
		g_queue_push_tail(answered, join(names));

	while (!names->reading && (question = g_queue_pop_head(&names->asked))) {
		if (!kallsyms_suffice(names->kallsyms, question)) {
			names->reading = question;
			if (pthread_create(&names->thread, NULL, read_and_answer, names) == 0)
				return;
			names->reading = NULL;
		}
		kallsyms_answer(question, &names->kallsyms);
		g_queue_push_tail(answered, question);
	}
}
