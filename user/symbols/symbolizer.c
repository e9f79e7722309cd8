// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbolizer.h"

#include "symbols/answer.h"
#include "symbols/elf_file.h"

#include <pthread.h>
#include <sys/eventfd.h>

struct symbolizer {
	pthread_t thread;
	GAsyncQueue *asked; /* the symbolizer itself in there means stop */
	GAsyncQueue *answered;
	int event_fd;
};

static void *work(void *data)
{
	struct symbolizer *symbolizer = data;
	struct kallsyms *kallsyms = NULL;
	struct question *question;

	while ((question = g_async_queue_pop(symbolizer->asked)) != data) {
		switch (question->kind) {
		case QUESTION_IDENTITY:
			question->identity = elf_identify(question->fd);
			break;
		case QUESTION_ELF:
			elf_answer(question);
			break;
		case QUESTION_JIT:
			jit_answer(question);
			break;
		case QUESTION_KERNEL:
			kallsyms_answer(question, &kallsyms);
			break;
		}
		g_async_queue_push(symbolizer->answered, question);
		eventfd_write(symbolizer->event_fd, 1);
	}
	kallsyms_free(kallsyms);
	return NULL;
}

static void question_destroy(void *question)
{
	question_free(question);
}

static void release(struct symbolizer *symbolizer)
{
	g_async_queue_unref(symbolizer->asked);
	g_async_queue_unref(symbolizer->answered);
	fd_cleanup(&symbolizer->event_fd);
	g_free(symbolizer);
}

int symbolizer_new(struct symbolizer **result, struct error *error)
{
	struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
	int r;

	symbolizer->asked = g_async_queue_new_full(question_destroy);
	symbolizer->answered = g_async_queue_new_full(question_destroy);
	symbolizer->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	r = symbolizer->event_fd < 0 ? negative_errno() :
				       -pthread_create(&symbolizer->thread, NULL, work, symbolizer);
	if (r < 0) {
		release(symbolizer);
		return fail(error, r, "cannot start the symbol thread: %s", strerror(-r));
	}
	*result = symbolizer;
	return 0;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	struct timespec deadline;

	if (!symbolizer)
		return;
	g_async_queue_push_front(symbolizer->asked, symbolizer);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += 2;
	if (pthread_timedjoin_np(symbolizer->thread, NULL, &deadline) == 0)
		release(symbolizer);
}

void symbolizer_ask(struct symbolizer *symbolizer, struct question *question)
{
	g_async_queue_push(symbolizer->asked, question);
}

int symbolizer_fd(const struct symbolizer *symbolizer)
{
	return symbolizer->event_fd;
}

struct question *symbolizer_take(struct symbolizer *symbolizer)
{
	eventfd_t count;

	eventfd_read(symbolizer->event_fd, &count);
	return g_async_queue_try_pop(symbolizer->answered);
}
