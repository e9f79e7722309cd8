// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kernel_names.h"

#include "program/privileges.h"
#include "program/queries.h"
#include "symbols/answer.h"
#include "symbols/kernel_symbol.h"

#include <fcntl.h>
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
	g_clear_pointer(&names->query, symbol_query_free);
	g_clear_pointer(&names->anchor, g_free);
}

static uint64_t base_of(struct kernel_names *names, const struct question *question)
{
	if (question->module)
		return question->module_start;
	if (g_strcmp0(names->anchor, question->anchor)) {
		g_free(names->anchor);
		names->anchor = g_strdup(question->anchor);
		names->anchor_address = kernel_address_of(question->anchor);
	}
	return names->anchor_address;
}

static void look_up(struct kernel_names *names, struct question *question)
{
	with_privilege(PRIVILEGE_MAPS);

	kernel_answer(question, base_of(names, question), kernel_look_up, names->query);
}

/* Returns false if the thread has taken the question. */
static bool answer(struct kernel_names *names, struct question *question)
{
	if (!names->has_chosen)
		names->query = symbol_query_new();
	names->has_chosen = true;
	if (names->query) {
		look_up(names, question);
		return true;
	}

	if (!kallsyms_suffice(names->kallsyms, question)) {
		question->fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC);
		names->reading = question;
		if (pthread_create(&names->thread, NULL, read_and_answer, names) == 0)
			return false;
		names->reading = NULL;
	}
	kallsyms_answer(question, &names->kallsyms);
	return true;
}

void kernel_names_advance(struct kernel_names *names, GQueue *answered)
{
	struct question *question;

	if (__atomic_load_n(&names->is_done, __ATOMIC_ACQUIRE))
		g_queue_push_tail(answered, join(names));

	while (!names->reading && (question = g_queue_pop_head(&names->asked)))
		if (answer(names, question))
			g_queue_push_tail(answered, question);
}
