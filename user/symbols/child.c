// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/child.h"

#include "base/resident.h"
#include "symbols/confine.h"
#include "symbols/elf_file.h"
#include "symbols/reply.h"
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

/* In one piece, since each wakes the agent. */
static void send_sized(GByteArray *message)
{
	const wire_size size = message->len;

	g_byte_array_prepend(message, (const uint8_t *)&size, sizeof(size));
	transmit(message->data, message->len);
	g_byte_array_unref(message);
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

static struct request *next_request(void)
{
	union wire_control control = {};
	struct request *request;
	struct wire_request head;
	int fds[WIRE_MAX_FDS];

	receive(&head, sizeof(head), &control);
	memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));

	request = request_new(head.kind, fds[0]);
	request->nr_debug_fds = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) - 1;
	memcpy(request->debug_fds, fds + 1, sizeof(request->debug_fds));
	request->wants_all = head.wants_all;
	request->jit = head.jit;
	request->anchor = head.anchor[0] ? g_strdup(head.anchor) : NULL;
	g_array_set_size(request->offsets, head.nr_offsets);
	receive(request->offsets->data, head.nr_offsets * sizeof(uint64_t), NULL);
	return request;
}

static void reply_one(void)
{
	struct request *request = next_request();
	GByteArray *reply;

	if (request->kind == REQUEST_IDENTITY)
		request->identity = elf_identify_fully(request->fd);
	else if (request->kind == REQUEST_ELF)
		elf_reply(request);
	else if (request->kind == REQUEST_UNWIND)
		unwind_reply(request);
	else if (request->kind == REQUEST_RUNTIME)
		runtime_reply(request);
	else
		jit_reply(request);
	reply = wire_pack_reply(request);
	request_free(request);
	send_sized(reply);
}

/* Ahead of main(), so that tests and benchmarks have a parser too. glibc passes the arguments. */
__attribute__((constructor)) static void become_parser(int argc, char **argv)
{
	struct confinement confinement;

	if (argc != 1 || !g_str_equal(argv[0], parser_process_name))
		return;
	prctl(PR_SET_NAME, parser_process_name);
	confinement = confine();
	send_sized(g_byte_array_append(g_byte_array_new(), (const uint8_t *)&confinement,
				       sizeof(confinement)));
	if (confinement.error)
		_exit(1);
	release_code_pages();
	for (;;)
		reply_one();
}
