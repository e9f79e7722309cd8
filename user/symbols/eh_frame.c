// SPDX-License-Identifier: GPL-2.0-only
/* libdw would load the whole section, which takes megabytes, where a few entries are needed. */
#include "symbols/eh_frame.h"

#include "symbols/cache.h"
#include "symbols/reader.h"

#include <dwarf.h>

#define MAX_ENTRY_SIZE MIB
#define MAX_SCANNED    (1 << 20) /* entries, in a file whose linker made no table of them */

/* In entries of the table. */
#define MIN_LANDMARKED 512
#define MAX_LANDMARKED (4 * MIB)
#define LANDMARK_STEP  32

#define LANDMARK_READ (64 * KIB)

#define HEADER_SIZE    12 /* of .eh_frame_hdr, as every linker writes it */
#define TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

struct listed {
	uint64_t start;
	uint64_t address; /* of the FDE */
};

struct eh_frame {
	const struct elf_file *file;
	size_t count;
	uint64_t header;      /* the address of .eh_frame_hdr, unless the FDEs were scanned */
	uint64_t header_bias; /* an address plus such a bias is an offset into the file */
	GArray *scanned;      /* struct listed, or NULL */
	GArray *landmarks; /* int32_t, or NULL: the start of every so many entries, as in the table
			    */
	uint64_t bias;
	GByteArray *fde_bytes;
	GByteArray *cie_bytes;
	uint64_t cie_address; /* 0: none has been read */
	struct cie cie;
	struct reader *reader;
};

static uint64_t leb(struct cursor *cursor, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0;
	uint8_t byte;

	do {
		byte = cursor_unsigned(cursor, 1);
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while ((byte & 0x80) && shift < 64);
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
	return leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)leb(cursor, true);
}

/* @address is where the cursor stands. */
static uint64_t read_encoded(const struct eh_frame *frame, struct cursor *cursor, uint8_t encoding,
			     uint64_t address)
{
	bool is_narrow = frame->file->header.e_ident[EI_CLASS] == ELFCLASS32;
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;

	switch (encoding & 0xf) {
	case DW_EH_PE_absptr:
		return base + cursor_unsigned(cursor, is_narrow ? 4 : 8);
	case DW_EH_PE_udata4:
		return base + cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

/* All of the entry at @address that follows its length. */
static struct cursor read_entry(struct eh_frame *frame, uint64_t address, GByteArray *bytes)
{
	uint32_t size;

	reader_copy(frame->reader, address + frame->bias, &size, sizeof(size));
	if (size < sizeof(uint32_t) || size > MAX_ENTRY_SIZE)
		return (struct cursor){ .overrun = true };
	g_byte_array_set_size(bytes, size);
	reader_copy(frame->reader, address + sizeof(size) + frame->bias, bytes->data, size);
	return (struct cursor){ (const char *)bytes->data, size };
}

static bool read_augmentation(const struct eh_frame *frame, const char *letters,
			      struct cursor *cursor, struct cie *cie)
{
	uint64_t size = cursor_uleb(cursor);
	struct cursor data = { cursor_take(cursor, size, 1), size };

	for (; !cursor->overrun && *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = cursor_unsigned(&data, 1);
		else if (*letters == 'L')
			cursor_unsigned(&data, 1);
		else if (*letters == 'P')
			read_encoded(frame, &data, cursor_unsigned(&data, 1), 0);
		else if (*letters == 'S')
			cie->is_signal = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's keys and tags */
			return false;
	}
	return !data.overrun;
}

static bool read_cie(struct eh_frame *frame, uint64_t address)
{
	struct cie *cie = &frame->cie;
	const char *letters;
	struct cursor cursor;
	uint8_t version;

	if (address && address == frame->cie_address)
		return true;
	frame->cie_address = 0;
	cursor = read_entry(frame, address, frame->cie_bytes);
	if (cursor_u32(&cursor) || cursor.overrun)
		return false;
	version = cursor_unsigned(&cursor, 1);
	letters = cursor_string(&cursor, strnlen(cursor.at, cursor.left) + 1);

	*cie = (struct cie){ .has_augmentation = letters[0] == 'z' };
	cie->code_factor = cursor_uleb(&cursor);
	cie->data_factor = cursor_sleb(&cursor);
	cie->return_column = version == 1 ? cursor_unsigned(&cursor, 1) : cursor_uleb(&cursor);
	if (cie->has_augmentation ? !read_augmentation(frame, letters + 1, &cursor, cie) : *letters)
		return false;
	if (cursor.overrun || (version != 1 && version != 3))
		return false;
	cie->instructions = cursor;
	frame->cie_address = address;
	return true;
}

static bool read_fde(struct eh_frame *frame, uint64_t address, struct fde *fde)
{
	struct cursor cursor = read_entry(frame, address, frame->fde_bytes);
	uint32_t distance = cursor_u32(&cursor);
	const struct cie *cie = &frame->cie;

	if (!distance || !read_cie(frame, address + 4 - distance))
		return false;
	fde->start = read_encoded(frame, &cursor, cie->address_encoding, address + 8);
	fde->end = fde->start + read_encoded(frame, &cursor, cie->address_encoding, 0);
	if (cie->has_augmentation)
		cursor_take(&cursor, cursor_uleb(&cursor), 1);
	fde->cie = cie;
	fde->instructions = cursor;
	return !cursor.overrun && fde->start < fde->end;
}

static bool find_table(struct eh_frame *frame)
{
	struct {
		uint8_t version, section_encoding, count_encoding, table_encoding;
		int32_t section;
		uint32_t count;
	} header = {};
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(frame->file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		frame->header = segment.p_vaddr;
		frame->header_bias = segment.p_offset - segment.p_vaddr;
		reader_copy(frame->reader, segment.p_offset, &header, HEADER_SIZE);
	}
	if (header.version != 1 || header.section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header.count_encoding != DW_EH_PE_udata4 || header.table_encoding != TABLE_ENCODING)
		return false;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(frame->file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    frame->header + 4 + header.section - segment.p_vaddr < segment.p_filesz)
			frame->bias = segment.p_offset - segment.p_vaddr;
	frame->count = header.count;
	return true;
}

static int compare_starts(const void *a, const void *b)
{
	return compare_numbers(((const struct listed *)a)->start,
			       ((const struct listed *)b)->start);
}

/* gcc asks for no table when it links statically. */
static void scan(struct eh_frame *frame)
{
	GElf_Shdr section;
	uint64_t at = 0;

	if (!elf_section_named(frame->file, ".eh_frame", &section) || section.sh_type == SHT_NOBITS)
		return;
	frame->bias = section.sh_offset - section.sh_addr;
	frame->scanned = array_of(struct listed);
	for (int i = 0; i < MAX_SCANNED && at < section.sh_size; i++) {
		struct listed listed = { .address = section.sh_addr + at };
		struct fde fde;
		uint32_t size;

		if (read_fde(frame, listed.address, &fde)) {
			listed.start = fde.start;
			g_array_append_val(frame->scanned, listed);
		}
		reader_copy(frame->reader, section.sh_offset + at, &size, sizeof(size));
		at += sizeof(size) + size;
	}
	g_array_sort(frame->scanned, compare_starts);
	frame->count = frame->scanned->len;
}

struct eh_frame *eh_frame_new(const struct elf_file *file)
{
	struct eh_frame *frame = g_new0(struct eh_frame, 1);

	frame->file = file;
	frame->fde_bytes = g_byte_array_new();
	frame->cie_bytes = g_byte_array_new();
	frame->reader = reader_new(file);
	if (file->header.e_ident[EI_DATA] == ELFDATA2LSB && !find_table(frame))
		scan(frame);
	return frame;
}

void eh_frame_free(struct eh_frame *frame)
{
	if (!frame)
		return;
	g_clear_pointer(&frame->scanned, g_array_unref);
	g_clear_pointer(&frame->landmarks, g_array_unref);
	g_byte_array_unref(frame->fde_bytes);
	g_byte_array_unref(frame->cie_bytes);
	reader_free(frame->reader);
	g_free(frame);
}

size_t eh_frame_count(const struct eh_frame *frame)
{
	return frame->count;
}

static uint64_t offset_of_listed(const struct eh_frame *frame, size_t index)
{
	return frame->header + frame->header_bias + HEADER_SIZE + index * sizeof(int32_t[2]);
}

static struct listed listed_at(struct eh_frame *frame, size_t index)
{
	int32_t pair[2];

	if (frame->scanned)
		return g_array_index(frame->scanned, struct listed, index);
	reader_copy(frame->reader, offset_of_listed(frame, index), pair, sizeof(pair));
	return (struct listed){ frame->header + pair[0], frame->header + pair[1] };
}

static GArray *read_landmarks(const struct eh_frame *frame)
{
	g_autofree int32_t(*pairs)[2] = g_malloc(LANDMARK_READ);
	GArray *starts = array_of(int32_t);
	size_t nr = LANDMARK_READ / sizeof(*pairs);

	for (size_t done = 0; done < frame->count && nr == LANDMARK_READ / sizeof(*pairs);
	     done += nr) {
		nr = elf_read(frame->file, offset_of_listed(frame, done), pairs, LANDMARK_READ) /
		     sizeof(*pairs);
		for (size_t i = 0; i < nr; i += LANDMARK_STEP)
			g_array_append_vals(starts, &pairs[i][0], 1);
	}
	return starts;
}

/* Each distant entry of the table costs a read, so those that every search would take are kept. */
static const GArray *landmarks_of(struct eh_frame *frame)
{
	struct cached *cached;

	if (frame->landmarks || frame->scanned || frame->file->memory ||
	    frame->count < MIN_LANDMARKED || frame->count > MAX_LANDMARKED)
		return frame->landmarks;
	cached = cache_get_current("landmarks", frame->file->fd);
	if (!cached->value) {
		cached->value = read_landmarks(frame);
		cached->destroy = (GDestroyNotify)g_array_unref;
		cached->size = frame->count / LANDMARK_STEP * sizeof(int32_t);
	}
	return frame->landmarks = g_array_ref(cached->value);
}

size_t eh_frame_search(struct eh_frame *frame, uint64_t address)
{
	const GArray *landmarks = landmarks_of(frame);
	size_t found = 0;

	for (size_t step = 1UL << g_bit_storage(frame->count); step /= 2;) {
		size_t at = found + step;
		uint64_t start;

		if (at >= frame->count)
			continue;
		if (landmarks && step >= LANDMARK_STEP && at / LANDMARK_STEP < landmarks->len)
			start = frame->header +
				g_array_index(landmarks, int32_t, at / LANDMARK_STEP);
		else
			start = listed_at(frame, at).start;
		if (start <= address)
			found = at;
	}
	return found;
}

bool eh_frame_read(struct eh_frame *frame, size_t index, struct fde *fde)
{
	return index < frame->count && read_fde(frame, listed_at(frame, index).address, fde);
}

bool eh_frame_bounds(struct eh_frame *frame, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct fde fde;

	if (!eh_frame_read(frame, eh_frame_search(frame, address), &fde))
		return false;
	*start = fde.start;
	*end = fde.end;
	return fde.start <= address && address < fde.end;
}
