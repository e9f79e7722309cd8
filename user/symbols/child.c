// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/child.h"

#include "symbols/answer.h"
#include "symbols/confine.h"
#include "symbols/elf_file.h"
#include "symbols/wire.h"

#include <sys/prctl.h>

const char parser_process_name[] = "skidless-parser";

/* Whatever goes wrong on the channel, the agent has gone or has given up on us. */
static void transmit(const void *data, size_t size)
{
	for (ssize_t sent; size; size -= sent, data = (const char *)data + sent) {
		sent = send(CHANNEL_FD, data, size, MSG_NOSIGNAL);
		if (sent < 0)
			_exit(0);
	}
}

static void reply(const void *data, wire_size size)
{
	transmit(&size, sizeof(size));
	transmit(data, size);
}

static void receive(void *data, size_t size, union wire_control *control)
{
	for (ssize_t got; size; size -= got, data = (char *)data + got, control = NULL) {
		struct msghdr message = {
			.msg_iov = &(struct iovec){ data, size },
			.msg_iovlen = 1,
			.msg_control = control,
			.msg_controllen = control ? sizeof(*control) : 0,
		};

		got = recvmsg(CHANNEL_FD, &message, 0);
		if (got <= 0 || (message.msg_flags & MSG_CTRUNC))
			_exit(0);
	}
}

static struct question *next_question(void)
{
	union wire_control control = {};
	struct question *question;
	struct wire_question head;
	int fds[WIRE_MAX_FDS];

	receive(&head, sizeof(head), &control);
	memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));

	question = question_new(head.kind, fds[0]);
	question->nr_debug_fds = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) - 1;
	memcpy(question->debug_fds, fds + 1, sizeof(question->debug_fds));
	question->wants_all = head.wants_all;
	question->anchor = head.anchor[0] ? g_strdup(head.anchor) : NULL;
	g_array_set_size(question->offsets, head.nr_offsets);
	receive(question->offsets->data, head.nr_offsets * sizeof(uint64_t), NULL);
	return question;
}

static void answer_one(void)
{
	struct question *question = next_question();
	g_autoptr(GByteArray) answer = NULL;

	if (question->kind == QUESTION_IDENTITY)
		question->identity = elf_identify(question->fd);
	else if (question->kind == QUESTION_ELF)
		elf_answer(question);
	else
		jit_answer(question);
	answer = wire_pack_answer(question);
	question_free(question);
	reply(answer->data, answer->len);
}

/* Ahead of main(), so that tests and benchmarks have a parser too. glibc passes the arguments. */
__attribute__((constructor)) static void become_parser(int argc, char **argv)
{
	struct confinement confinement;

	if (argc != 1 || !g_str_equal(argv[0], parser_process_name))
		return;
	prctl(PR_SET_NAME, parser_process_name);
	confinement = confine();
	reply(&confinement, sizeof(confinement));
	if (confinement.error)
		_exit(1);
	for (;;)
		answer_one();
}
