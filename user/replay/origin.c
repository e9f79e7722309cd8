// SPDX-License-Identifier: GPL-2.0-only
/* What a recording says about the window that it is. */
#include "replay/replay.h"

struct origin *replay_origin(const struct replay *replay, const struct recording *recording)
{
	const struct header *header = &recording->header;
	struct origin *origin = origin_copy(header->machine);
	uint8_t digest[32];
	size_t size = sizeof(digest);

	g_checksum_get_digest(replay->digest, digest, &size);
	memcpy(origin->id.bytes, digest, WINDOW_ID_SIZE);
	origin->duration = replay->last_sample - replay->first_sample;
	for (unsigned int i = 0; i < header->attrs->len; i++) {
		const struct perf_event_attr *attr = header_attr(header, (int)i);

		if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY)
			origin_add_event(origin, header->names->pdata[i],
					 attr->freq ? attr->sample_freq : 0,
					 attr->freq ? 0 : attr->sample_period);
	}
	return origin;
}
