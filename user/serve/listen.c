// SPDX-License-Identifier: GPL-2.0-only
#include "serve/listen.h"

#include "base/util.h"

#include <netdb.h>
#include <sys/socket.h>

static int resolve(const char *address, struct addrinfo **result, struct error *error)
{
	const struct addrinfo hints = { AI_PASSIVE | AI_NUMERICSERV, AF_UNSPEC, SOCK_STREAM };
	const char *colon = strrchr(address, ':');
	g_autofree char *host = NULL;
	int r;

	if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL))
		return fail(error, ERROR_USAGE,
			    "cannot listen on '%s': write HOST:PORT, [IPV6]:PORT or :PORT",
			    address);
	if (address[0] == '[' && colon[-1] == ']')
		host = g_strndup(address + 1, colon - address - 2);
	else
		host = g_strndup(address, colon - address);

	r = getaddrinfo(*host ? host : NULL, colon + 1, &hints, result);
	if (r != 0)
		return fail(error, -ENXIO,
			    "cannot listen on %s (%s): give --listen an address of this machine",
			    address, gai_strerror(r));
	return 0;
}

static int bind_to(const struct addrinfo *address)
{
	owned(fd) int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
		return negative_errno();
	return fd_take(&fd);
}

char *listen_describe(int fd)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage address = {};
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return address.ss_family == AF_INET6 ? g_strdup_printf("[%s]:%s", host, port) :
					       g_strdup_printf("%s:%s", host, port);
}

int listen_check(const char *address, struct error *error)
{
	struct addrinfo *addresses;
	int r = resolve(address, &addresses, error);

	if (r == 0)
		freeaddrinfo(addresses);
	return r;
}

int listen_on(const char *address, struct error *error)
{
	struct addrinfo *addresses;
	int r = resolve(address, &addresses, error);

	if (r < 0)
		return r;
	r = bind_to(addresses);
	freeaddrinfo(addresses);

	if (r == -EADDRINUSE)
		return fail(
			error, r,
			"cannot listen on %s: the port is already in use; stop what holds it, or choose another with --listen",
			address);
	if (r < 0)
		return fail(error, r,
			    "cannot listen on %s: %s; choose another address with --listen",
			    address, strerror(-r));
	return r;
}
