// SPDX-License-Identifier: GPL-2.0-only
/* The file is a header, a section of names, then sections that refer to the names by index. */
#include "fdo/gcov.h"

#define GCOV_MAGIC    0x67636461
#define GCOV_VERSION  2
#define TAG_NAMES     0xaa000000
#define TAG_FUNCTIONS 0xac000000

struct section {
	uint32_t tag;
	uint32_t length; /* gcc skips it */
	uint32_t count;
};

struct header {
	uint32_t magic, version, stamp;
	struct section names;
};

static bool peek(const char *at, const char *end, void *value, size_t size)
{
	return (size_t)(end - at) >= size && memcpy(value, at, size);
}

/* Takes the names' lengths to be in units of so many bytes. The next tag shows if they were. */
static GByteArray *rewrite(const char *at, const char *end, size_t unit, uint32_t *nr_functions)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct section functions;
	struct header header;

	if (!peek(at, end, &header, sizeof(header)) || header.magic != GCOV_MAGIC ||
	    header.version != GCOV_VERSION || header.names.tag != TAG_NAMES)
		return NULL;
	g_byte_array_append(out, (void *)&header, sizeof(header));
	at += sizeof(header);

	for (uint32_t i = 0; i < header.names.count; i++) {
		uint32_t units, bytes;

		if (!peek(at, end, &units, sizeof(units)))
			return NULL;
		at += sizeof(units);
		if (units > (end - at) / unit || !memchr(at, '\0', units * unit))
			return NULL;
		bytes = strlen(at) + 1;
		g_byte_array_append(out, (void *)&bytes, sizeof(bytes));
		g_byte_array_append(out, (const void *)at, bytes);
		at += units * unit;
	}

	if (!peek(at, end, &functions, sizeof(functions)) || functions.tag != TAG_FUNCTIONS)
		return NULL;
	*nr_functions = functions.count;
	return g_byte_array_append(g_steal_pointer(&out), (const void *)at, end - at);
}

GByteArray *gcov_mend(const void *file, size_t size, struct gcov_facts *facts)
{
	const char *start = file;
	GByteArray *mended = rewrite(start, start + size, sizeof(uint32_t), &facts->functions);

	facts->was_padded = mended;
	return mended ?: rewrite(start, start + size, 1, &facts->functions);
}
