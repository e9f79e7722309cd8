// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/minidebug.h"

#include "symbols/cache.h"

#include <lzma.h>

/* xz -9 has a dictionary of 64 MiB, of which only as much is touched as is unpacked. */
#define MAX_DECODER_MEMORY (80 * MIB)

struct unpacked {
	GByteArray *bytes; /* none if the section is broken or too large */
	bool is_too_large;
};

static void unpacked_destroy(void *unpacked)
{
	g_byte_array_unref(((struct unpacked *)unpacked)->bytes);
	g_free(unpacked);
}

static struct unpacked unpack(const struct elf_file *program, const GElf_Shdr *section)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	uint8_t in[16 * KIB], out[16 * KIB];

	while (result == LZMA_OK && MAX(stream.total_in, bytes->len) <= MAX_MINIDEBUG_SIZE) {
		if (!stream.avail_in) {
			stream.next_in = in;
			stream.avail_in =
				elf_read_section(program, section, stream.total_in, in, sizeof(in));
		}
		stream.next_out = out;
		stream.avail_out = sizeof(out);
		result = lzma_code(&stream, LZMA_RUN);
		g_byte_array_append(bytes, out, sizeof(out) - stream.avail_out);
	}
	lzma_end(&stream);
	if (result == LZMA_STREAM_END)
		return (struct unpacked){ .bytes = g_steal_pointer(&bytes) };
	return (struct unpacked){ .bytes = g_byte_array_new(),
				  .is_too_large =
					  result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR };
}

bool minidebug_open(struct elf_file *mini, const struct elf_file *program, bool *is_too_large)
{
	struct unpacked *unpacked;
	struct cached *cached;
	GElf_Shdr section;

	*mini = (struct elf_file){ -1 };
	if (!elf_section_named(program, ".gnu_debugdata", &section))
		return false;

	cached = cache_get_current("MiniDebugInfo", program->fd);
	unpacked = cached->value;
	if (!unpacked) {
		cached->value = unpacked = g_new(struct unpacked, 1);
		*unpacked = unpack(program, &section);
		cached->destroy = unpacked_destroy;
		cached->size = unpacked->bytes->len;
	}
	*is_too_large = unpacked->is_too_large;
	return elf_file_open_memory(mini, unpacked->bytes);
}
