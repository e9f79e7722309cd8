// SPDX-License-Identifier: GPL-2.0-only
#include "replay/inflater.h"

#include "base/util.h"

#include <errno.h>
#include <zstd.h>

struct inflater {
	ZSTD_DStream *stream;
	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	size_t taken; /* of the output */
	char input[UINT16_MAX];
	char output[4 * UINT16_MAX]; /* however much the input expands */
};

struct inflater *inflater_new(void)
{
	struct inflater *inflater = g_new0(struct inflater, 1);

	inflater->stream = ZSTD_createDStream();
	g_assert(inflater->stream);
	inflater->out = (ZSTD_outBuffer){ inflater->output, sizeof(inflater->output) };
	return inflater;
}

void inflater_free(struct inflater *inflater)
{
	if (!inflater)
		return;
	ZSTD_freeDStream(inflater->stream);
	g_free(inflater);
}

void inflater_feed(struct inflater *inflater, const void *bytes, size_t size)
{
	memcpy(inflater->input, bytes, size);
	inflater->in = (ZSTD_inBuffer){ inflater->input, size };
}

int inflater_next(struct inflater *inflater, struct perf_event_header *record)
{
	for (;;) {
		size_t have = inflater->out.pos - inflater->taken, consumed = inflater->in.pos;
		const char *start = inflater->output + inflater->taken;

		if (have >= sizeof(*record)) {
			memcpy(record, start, sizeof(*record));
			if (record->size < sizeof(*record))
				return -EBADMSG;
			if (have >= record->size) {
				memcpy(record, start, record->size);
				inflater->taken += record->size;
				return 1;
			}
		}
		/* zstd holds output back only if it ran out of room. */
		if (consumed == inflater->in.size && inflater->out.pos < inflater->out.size)
			return 0;

		memmove(inflater->output, start, have);
		inflater->out.pos = have;
		inflater->taken = 0;
		if (ZSTD_isError(
			    ZSTD_decompressStream(inflater->stream, &inflater->out, &inflater->in)))
			return -EBADMSG;
	}
}

bool inflater_is_midway(const struct inflater *inflater)
{
	return inflater && inflater->taken < inflater->out.pos;
}
