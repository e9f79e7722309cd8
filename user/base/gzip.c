// SPDX-License-Identifier: GPL-2.0-only
#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WRAPPER 16

GBytes *gzip(const void *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes, .avail_in = size };
	void *result;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = result = g_malloc(stream.avail_out);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return g_bytes_new_take(g_realloc(result, stream.total_out), stream.total_out);
}
