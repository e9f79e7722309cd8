// SPDX-License-Identifier: GPL-2.0-only
#include "serve/exchange.h"

const char *exchange_argument(const struct exchange *exchange, const char *name)
{
	const char *value =
		MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);

	return value && *value ? value : NULL;
}

double exchange_preference(const struct exchange *exchange, const char *header, const char *choice)
{
	const char *list =
		MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, header);
	g_auto(GStrv) items = g_strsplit(list ?: "", ",", -1);
	double best = 0;

	for (char **item = items; *item; item++) {
		g_auto(GStrv) parts = g_strsplit(*item, ";", -1);
		double quality = 1;

		if (!parts[0] || g_ascii_strcasecmp(g_strstrip(parts[0]), choice) != 0)
			continue;
		for (char **part = parts + 1; *part; part++)
			if (g_ascii_strncasecmp(g_strstrip(*part), "q=", 2) == 0)
				quality = g_ascii_strtod(*part + 2, NULL);
		best = MAX(best, quality);
	}
	return best;
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
	MHD_add_response_header(exchange->response, name, value);
}

static void set_response(struct exchange *exchange, const char *content_type,
			 struct MHD_Response *response)
{
	if (!response)
		g_error("out of memory");
	exchange->response = response;
	exchange->status = MHD_HTTP_OK;
	exchange_add_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	/* Bodies hold names that profiled programs chose. No browser may take them for a page. */
	exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");

	/* libmicrohttpd then asks for the response, but only when it is next run. */
	if (exchange->state == EXCHANGE_DEFERRED) {
		MHD_resume_connection(exchange->connection);
		sd_event_source_set_time(exchange->timer, 0);
		sd_event_source_set_enabled(exchange->timer, SD_EVENT_ONESHOT);
	}
	exchange->state = EXCHANGE_SENDING;
	exchange->since = now_ns();
}

static void body_destroy(void *body)
{
	g_bytes_unref(body);
}

void exchange_reply(struct exchange *exchange, const char *content_type, GBytes *body)
{
	set_response(exchange, content_type,
		     MHD_create_response_from_buffer_with_free_callback_cls(
			     g_bytes_get_size(body), (void *)g_bytes_get_data(body, NULL),
			     body_destroy, g_bytes_ref(body)));
}

void exchange_reply_file(struct exchange *exchange, int fd, uint64_t size)
{
	set_response(exchange, "application/octet-stream", MHD_create_response_from_fd64(size, fd));
}

void exchange_say(struct exchange *exchange, unsigned int status, const char *format, ...)
{
	GString *text = g_string_new(NULL);
	g_autoptr(GBytes) body = NULL;
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(text, format, args);
	va_end(args);
	body = g_string_free_to_bytes(g_string_append_c(text, '\n'));
	exchange_reply(exchange, "text/plain; charset=utf-8", body);
	exchange->status = status;
}

void exchange_defer(struct exchange *exchange, void (*cancel)(void *data), void *data)
{
	exchange->state = EXCHANGE_DEFERRED;
	exchange->cancel = cancel;
	exchange->cancel_data = data;
	MHD_suspend_connection(exchange->connection);
}
