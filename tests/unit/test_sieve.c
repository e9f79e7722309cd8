// SPDX-License-Identifier: GPL-2.0-only
/* A record is taken out of the side band only if no sample can need it. */
#include "sideband/sideband.h"
#include "sideband/sieve.h"
#include "unit.h"

/* Above the kernel's limit, so these have always ended. */
enum {
	SHELL = 5000000,
	CHILD,
};

/* What happens at the times 10, 20, 30 and so on. */
struct step {
	enum {
		MAPS,
		FORKS, /* CHILD */
		EXECS,
		EXITS,
		IS_SAMPLED,
	} what;
	uint32_t pid;
};

static void push(struct order *order, const struct step *step, uint64_t time)
{
	static const uint32_t types[] = { PERF_RECORD_MMAP2, PERF_RECORD_FORK, PERF_RECORD_COMM,
					  PERF_RECORD_EXIT };
	uint32_t pid = step->what == FORKS ? CHILD : step->pid;
	const struct {
		struct perf_event_header header;
		uint32_t words[24];
	} record = {
		{ types[step->what], step->what == EXECS ? PERF_RECORD_MISC_COMM_EXEC : 0,
		  sizeof(record) },
		{ pid, step->pid, pid },
	};

	order_push(order, &record.header, time);
}

static int note(void *text, const struct perf_event_header *record, uint64_t time)
{
	g_string_append_c(text, record->type == PERF_RECORD_MMAP2 ? 'm' : '.');
	return 0;
}

/* @left has an "m" for each mapping that is left, and a dot for any other record. */
static void check(const char *left, uint64_t since, const struct step *steps, size_t nr)
{
	g_autofree struct skid_process_mark *marks = g_new0(typeof(*marks), PROCESS_MARKS);
	g_autoptr(GString) text = g_string_new(NULL);
	struct order order;

	order_init(&order);
	for (size_t i = 0; i < nr; i++) {
		if (steps[i].what == IS_SAMPLED)
			marks[steps[i].pid % PROCESS_MARKS].sampled = 10 * (i + 1);
		else
			push(&order, &steps[i], 10 * (i + 1));
	}
	sieve_apply(&(struct sieve){ marks, since }, &order, UINT64_MAX);
	order_flush(&order, UINT64_MAX, note, text);
	order_clear(&order);
	assert_string_equal(text->str, left);
}

#define CHECK(left, since, ...)                                  \
	check(left, since, (const struct step[]){ __VA_ARGS__ }, \
	      sizeof((struct step[]){ __VA_ARGS__ }) / sizeof(struct step))

static void mappings_after_the_last_sample_go(void **state)
{
	CHECK(".", 1, { MAPS, SHELL }, { EXITS, SHELL });
	CHECK("m.", 1, { MAPS, SHELL }, { IS_SAMPLED, SHELL }, { MAPS, SHELL }, { EXITS, SHELL });
	CHECK(".m", 1, { MAPS, SHELL }, { EXECS, SHELL }, { MAPS, SHELL });
}

static void those_of_a_process_that_may_run_on_stay(void **state)
{
	CHECK("m", 1, { MAPS, SHELL });
	CHECK("m.", 1, { MAPS, getpid() }, { EXITS, getpid() });
}

static void a_child_needs_its_parents(void **state)
{
	CHECK("m..", 1, { MAPS, SHELL }, { FORKS, SHELL }, { MAPS, SHELL }, { EXITS, SHELL });
	CHECK("m...", 1, { MAPS, SHELL }, { FORKS, SHELL }, { EXITS, SHELL }, { IS_SAMPLED, CHILD },
	      { EXITS, CHILD });
	CHECK("...m", 1, { MAPS, SHELL }, { FORKS, SHELL }, { EXITS, SHELL }, { EXECS, CHILD },
	      { MAPS, CHILD });
}

static void a_life_without_a_sample_leaves_only_its_end(void **state)
{
	CHECK(".", 1, { FORKS, SHELL }, { EXECS, CHILD }, { MAPS, CHILD }, { EXITS, CHILD });
	CHECK("..", 1, { FORKS, SHELL }, { IS_SAMPLED, CHILD }, { EXECS, CHILD }, { EXITS, CHILD });
	CHECK("...", 1, { FORKS, SHELL }, { EXECS, CHILD }, { IS_SAMPLED, CHILD },
	      { EXITS, CHILD });
	CHECK("..", 15, { FORKS, SHELL }, { EXITS, CHILD });
	/* Its PID goes to another. */
	CHECK("..", 1, { FORKS, SHELL }, { FORKS, SHELL }, { EXITS, CHILD });
}

static void the_start_of_an_ancestor_stays(void **state)
{
	CHECK("....", 1, { EXECS, SHELL }, { FORKS, SHELL }, { EXECS, CHILD }, { EXITS, SHELL });
	CHECK("..", 1, { EXECS, SHELL }, { FORKS, SHELL }, { EXITS, CHILD }, { EXITS, SHELL });
}

static void an_earlier_program_may_have_sampled_anything(void **state)
{
	CHECK("m.", 15, { MAPS, SHELL }, { MAPS, SHELL }, { EXITS, SHELL });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_after_the_last_sample_go),
		cmocka_unit_test(those_of_a_process_that_may_run_on_stay),
		cmocka_unit_test(a_child_needs_its_parents),
		cmocka_unit_test(a_life_without_a_sample_leaves_only_its_end),
		cmocka_unit_test(the_start_of_an_ancestor_stays),
		cmocka_unit_test(an_earlier_program_may_have_sampled_anything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
