// SPDX-License-Identifier: GPL-2.0-only
/* What the parser process can do, and what the agent takes from it. */
#include "base/name.h"
#include "symbols/confine.h"
#include "symbols/parser.h"
#include "symbols/symbolizer.h"
#include "symbols/wire.h"
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

static bool can_map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

/* The number of the first thing that is not as it should be, or 0. */
static int try_everything(pid_t parent)
{
	struct stat status;
	const bool as_expected[] = {
		is_refused(open("/dev/null", O_RDONLY)),
		is_refused(stat("/dev/null", &status)),
		is_refused(socket(AF_UNIX, SOCK_STREAM, 0)),
		is_refused(syscall(SYS_execve, "/bin/false", NULL, NULL)),
		is_refused(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)),
		is_refused(kill(parent, 0)),
		is_refused(close(LIFELINE_FD)),
		is_refused(syscall(SYS_close, LIFELINE_FD | 1UL << 32)),
		is_refused(fcntl(LIFELINE_FD, F_SETFL, 0)),
		!can_map(MIB, PROT_READ | PROT_EXEC),
		!can_map(PARSER_MEMORY + MIB, PROT_READ),
		can_map(PARSER_MEMORY / 2, PROT_READ),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(as_expected); i++)
		if (!as_expected[i])
			return (int)i + 1;
	return 0;
}

static void a_confined_process_can_reach_nothing(void **state)
{
	pid_t parent = getpid(), child;
	int lifeline[2], status;

	assert_int_equal(pipe(lifeline), 0);
	child = fork();
	if (!child) {
		dup2(lifeline[0], LIFELINE_FD);
		syscall(SYS_exit_group, confine().error ? 100 : try_everything(parent));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 0);
	close(lifeline[0]);
	close(lifeline[1]);
}

static void long_requests_and_answers_arrive_whole(void **state)
{
	const uint64_t nr = 25000;
	owned(symbolizer) struct symbolizer *symbolizer = NULL;
	g_autoptr(GString) map = g_string_new(NULL);
	owned(request) struct request *request = NULL;
	struct error error;

	for (uint64_t i = 0; i < nr; i++)
		g_string_append_printf(map, "%lx 10 f%lu\n", 16 * i, i);
	request = request_new(REQUEST_JIT, file_with(map->str));
	for (uint64_t offset = 0; offset < 16 * nr; offset += 8)
		g_array_append_val(request->offsets, offset);

	assert_done(symbolizer_new(&symbolizer, &error), error);
	symbolizer_ask(symbolizer, request);
	assert_ptr_equal(symbolizer_wait(symbolizer), request);
	assert_null(request->failure);
	assert_int_equal(request->ranges->len, nr);
	array_for_each(struct symbol_range, range, request->ranges)
		assert_int_equal(16 * g_ascii_strtoull(range->name + 1, NULL, 10), range->first);
}

/* Request @number is for a map that names address 0 after it. */
static void ask_numbered(struct symbolizer *symbolizer, unsigned int number)
{
	g_autofree char *map = g_strdup_printf("0 10 f%u\n", number);
	struct request *request = request_new(REQUEST_JIT, file_with(map));

	g_array_set_size(request->offsets, 1);
	request->owner = GUINT_TO_POINTER(number);
	symbolizer_ask(symbolizer, request);
}

static pid_t only_child(void)
{
	g_autofree char *children = read_text("/proc/thread-self/children");

	return (pid_t)strtol(children, NULL, 10);
}

/* The parser stops with requests on their way to it, and then gets this signal. */
static unsigned int failures_after(int signal)
{
	const unsigned int nr = 3 * MAX_PIPELINED;
	owned(symbolizer) struct symbolizer *symbolizer = NULL;
	uint64_t answered = 0;
	unsigned int nr_failed = 0;
	struct error error;
	pid_t parser;

	assert_done(symbolizer_new(&symbolizer, &error), error);
	ask_numbered(symbolizer, 0);
	request_free(symbolizer_wait(symbolizer));
	parser = only_child();
	assert_true(parser > 0);
	kill(parser, SIGSTOP);
	for (unsigned int i = 0; i < nr; i++)
		ask_numbered(symbolizer, i);
	assert_null(symbolizer_take(symbolizer));

	for (unsigned int i = 0; i < nr; i++) {
		owned(request) struct request *request = NULL;

		/* One that is only slow goes on once another parser has begun on the rest. */
		if (i == (signal == SIGCONT))
			kill(parser, signal);
		request = symbolizer_wait(symbolizer);
		answered |= 1ULL << GPOINTER_TO_UINT(request->owner);
		nr_failed += request->failure != NULL;
		array_for_each(struct symbol_range, range, request->ranges)
			assert_int_equal(g_ascii_strtoull(range->name + 1, NULL, 10),
					 GPOINTER_TO_UINT(request->owner));
	}
	assert_int_equal(answered, (1ULL << nr) - 1);
	return nr_failed;
}

static void requests_behind_a_bad_one_are_answered(void **state)
{
	assert_int_equal(failures_after(SIGKILL), 1);
	assert_int_equal(failures_after(SIGCONT), 0);
}

/* Whether the agent accepts these rows, with two rules, for two pages. */
static bool accepts_rows(const struct skid_row *rows, size_t nr)
{
	owned(request) struct request *told = request_new(REQUEST_UNWIND, -1);
	owned(request) struct request *asked = request_new(REQUEST_UNWIND, -1);
	g_autoptr(GByteArray) bytes = NULL;

	g_array_append_vals(asked->offsets, ((uint64_t[]){ 0, CODE_PAGE_SIZE }), 2);
	g_array_set_size(told->rules, 2);
	g_array_append_vals(told->rows, rows, nr);
	bytes = wire_pack_reply(told);
	return wire_unpack_reply(asked, bytes->data, bytes->len);
}

#define ACCEPTS_ROWS(...)                                      \
	accepts_rows((const struct skid_row[]){ __VA_ARGS__ }, \
		     sizeof((struct skid_row[]){ __VA_ARGS__ }) / sizeof(struct skid_row))

/* Whether the agent accepts these ranges, less @cut bytes, for the offsets 10, 11 and 20. */
static bool accepts(const char *debuglink, size_t cut, const uint64_t (*ranges)[2], size_t nr)
{
	owned(request) struct request *told = request_new(REQUEST_ELF, -1);
	owned(request) struct request *asked = request_new(REQUEST_ELF, -1);
	g_autoptr(GByteArray) bytes = NULL;
	bool accepted;

	g_array_append_vals(asked->offsets, ((uint64_t[]){ 10, 11, 20 }), 3);
	g_strlcpy(told->identity.debuglink, debuglink, sizeof(told->identity.debuglink));
	for (size_t i = 0; i < nr; i++) {
		struct symbol_range range = { ranges[i][0], ranges[i][1], name_new("name") };

		g_array_append_val(told->ranges, range);
	}
	bytes = wire_pack_reply(told);
	accepted = wire_unpack_reply(asked, bytes->data, bytes->len - cut);
	assert_int_equal(asked->ranges->len, accepted ? nr : 0);
	return accepted;
}

#define ACCEPTS(debuglink, cut, ...)                                  \
	accepts(debuglink, cut, (const uint64_t[][2]){ __VA_ARGS__ }, \
		sizeof((uint64_t[][2]){ __VA_ARGS__ }) / sizeof(uint64_t[2]))

static void impossible_answers_are_refused(void **state)
{
	assert_true(ACCEPTS("app.debug", 0, { 0, 15 }, { 16, 20 }));
	assert_false(ACCEPTS("../../etc/shadow", 0, { 0, 15 }, { 16, 20 }));
	assert_false(ACCEPTS("", 1, { 0, 15 }, { 16, 20 }));
	assert_false(ACCEPTS("", 0, { 0, 15 }));
	assert_false(ACCEPTS("", 0, { 0, 15 }, { 15, 20 }));
	assert_false(ACCEPTS("", 0, { 16, 20 }, { 0, 15 }));
	assert_false(ACCEPTS("", 0, { 0, 15 }, { 16, 20 }, { 21, 30 }, { 31, 40 }));

	assert_true(ACCEPTS_ROWS({ 0, 0 }, { 5, 1 }, { 0, 1 }));
	assert_false(ACCEPTS_ROWS({ 0, 0 }, { 5, 2 }, { 0, 1 }));
	assert_false(ACCEPTS_ROWS({ 0, 0 }, { 5, 1 }));
	assert_false(ACCEPTS_ROWS({ 0, 0 }, { 0, 1 }, { 0, 1 }));
	assert_false(ACCEPTS_ROWS({ 5, 0 }, { 0, 1 }, { 0, 1 }));
	assert_false(ACCEPTS_ROWS({ 0, 0 }, { 5, 1 }, { 5, 0 }, { 0, 1 }));
	assert_false(ACCEPTS_ROWS({ 0, 0 }, { CODE_PAGE_SIZE, 1 }, { 0, 1 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_confined_process_can_reach_nothing),
		cmocka_unit_test(long_requests_and_answers_arrive_whole),
		cmocka_unit_test(requests_behind_a_bad_one_are_answered),
		cmocka_unit_test(impossible_answers_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
