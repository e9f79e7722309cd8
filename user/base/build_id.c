// SPDX-License-Identifier: GPL-2.0-only
#include "base/build_id.h"

#include "base/util.h"

#include <elf.h>

void build_id_set(struct build_id *id, const void *bytes, size_t size)
{
	static const uint8_t zeros[BUILD_ID_MAX];

	*id = (struct build_id){ .size = MIN(size, BUILD_ID_MAX) };
	memcpy(id->bytes, bytes, id->size);
	if (memcmp(id->bytes, zeros, sizeof(zeros)) == 0)
		id->size = 0;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = {};

	for (size_t i = 0; i < id->size; i++)
		sprintf(text.hex + 2 * i, "%02x", id->bytes[i]);
	return text;
}

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~3ULL;
}

void build_id_from_notes(struct build_id *id, const void *notes, size_t size)
{
	const char *bytes = notes;

	for (uint64_t at = 0; at + sizeof(Elf32_Nhdr) <= size;) {
		uint64_t name = at + sizeof(Elf32_Nhdr), value;
		Elf32_Nhdr note;

		memcpy(&note, bytes + at, sizeof(note));
		value = name + padded(note.n_namesz);
		if (value + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
			build_id_set(id, bytes + value, note.n_descsz);
			return;
		}
		at = value + padded(note.n_descsz);
	}
}

void build_id_from_notes_file(struct build_id *id, const char *path)
{
	g_autofree char *notes = NULL;
	gsize size;

	if (g_file_get_contents(path, &notes, &size, NULL))
		build_id_from_notes(id, notes, size);
}
