// SPDX-License-Identifier: GPL-2.0-only
#include "serve/server.h"

#include "serve/listen.h"

#include <microhttpd.h>

#define MAX_CONNECTIONS	     256U
#define IDLE_TIMEOUT_SECONDS 30U

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct server {
	struct MHD_Daemon *daemon;
	sd_event_source *activity;
	sd_event_source *timer;
	const struct route *routes;
	void *data;
	char *address;
};

/* Takes @body over. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *content_type, GString *body)
{
	size_t size = body->len;
	char *text = g_string_free(body, false);
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(size, text, g_free);
	enum MHD_Result result;

	if (!response) {
		g_free(text);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	const struct server *server = data;
	const struct route *route;
	GString *body;

	if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
			       g_string_new("Only GET and HEAD are allowed.\n"));

	/* An answer before the whole request is in would close the connection. */
	if (!*state || *upload_size) {
		*state = connection;
		*upload_size = 0;
		return MHD_YES;
	}

	body = g_string_new(NULL);
	for (route = server->routes; route->path; route++)
		if (g_str_equal(path, route->path))
			return respond(connection, route->get(server->data, body),
				       route->content_type ?: PLAIN_TEXT, body);

	g_string_append(body, "Not found. The routes are:\n");
	for (route = server->routes; route->path; route++)
		g_string_append_printf(body, "%s\n", route->path);
	return respond(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT, body);
}

static int run(struct server *server)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	MHD_run(server->daemon);
	if (MHD_get_timeout(server->daemon, &milliseconds) != MHD_YES)
		return sd_event_source_set_enabled(server->timer, SD_EVENT_OFF);
	sd_event_source_set_time_relative(server->timer, milliseconds * 1000);
	return sd_event_source_set_enabled(server->timer, SD_EVENT_ONESHOT);
}

static int on_activity(sd_event_source *source, int fd, uint32_t events, void *server)
{
	return run(server);
}

static int on_timer(sd_event_source *source, uint64_t time, void *server)
{
	return run(server);
}

static int join_loop(struct server *server, sd_event *loop)
{
	int fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	int r = sd_event_add_io(loop, &server->activity, fd, EPOLLIN, on_activity, server);

	if (r < 0)
		return r;
	/* An accuracy of 1 us: a timeout of 0 means that there is work to do now. */
	return sd_event_add_time(loop, &server->timer, CLOCK_MONOTONIC, 0, 1, on_timer, server);
}

int server_new(const char *address, sd_event *loop, const struct route *routes, void *data,
	       struct server **result, struct error *error)
{
	owned(server) struct server *server = g_new0(struct server, 1);
	int r = listen_on(address, &server->address, error);

	if (r < 0)
		return r;
	server->routes = routes;
	server->data = data;
	server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server,
					  MHD_OPTION_LISTEN_SOCKET, r, MHD_OPTION_CONNECTION_LIMIT,
					  MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
					  IDLE_TIMEOUT_SECONDS, MHD_OPTION_END);
	r = server->daemon ? join_loop(server, loop) : negative_errno();
	if (r < 0)
		return fail(error, r, "cannot start the HTTP server: %s", strerror(-r));
	*result = g_steal_pointer(&server);
	return 0;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	sd_event_source_unref(server->activity);
	sd_event_source_unref(server->timer);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	g_free(server->address);
	g_free(server);
}

const char *server_address(const struct server *server)
{
	return server->address;
}
