// SPDX-License-Identifier: GPL-2.0-only
#include "profile/file.h"

#include "profile/message.h"

#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A skippable frame of 12 bytes, so that the whole file is one that `zstd -d` reads. */
#define MAGIC	    "\x50\x2a\x4d\x18\x0c\0\0\0skidless"
#define MAGIC_SIZE  (sizeof(MAGIC) - 1)
#define HEADER_SIZE (MAGIC_SIZE + sizeof(uint32_t))

/* Rows are sorted, so matches are near. zstd's usual tables take 640 KiB more, to save 0.3%. */
#define TABLE_BITS 14

/* In a zstd frame's fifth byte. */
#define HAS_CHECKSUM 0x04

/*
 * A few kilobytes of repeated rows could stand for gigabytes of memory. Real profiles shrink to
 * about a fifth, and one in which a thousand services have the same deep stacks to a hundredth.
 */
#define MAX_RATIO      1000
#define ALWAYS_ALLOWED (4 * MIB)

/* No writer repeats a row, and one that differs from all others takes several bits. */
#define MAX_ROWS_PER_BYTE   16
#define ROWS_ALWAYS_ALLOWED (1UL << 20)

static int too_large(const char *name, struct error *error)
{
	return fail(
		error, -EFBIG,
		"%s is over the limit of 256 MiB, uncompressed: merge fewer windows, or cut their stacks with --depth",
		name);
}

static int too_many(const char *name, struct error *error)
{
	return fail(error, -EFBIG,
		    "%s is over the limit of %lu rows, places and names: merge fewer windows", name,
		    MESSAGE_MAX_ENTRIES);
}

static int check_ratio(size_t packed, size_t unpacked, const char *name, struct error *error)
{
	if (unpacked <= MAX(packed * MAX_RATIO, ALWAYS_ALLOWED))
		return 0;
	return fail(
		error, -EFBIG,
		"%s would unpack from %zu bytes to %zu, which is over the limit of %d times its size: no real profile repeats itself so much",
		name, packed, unpacked, MAX_RATIO);
}

/* Takes @message over. */
static int append_frame(GByteArray *file, GBytes *message, const char *name, struct error *error)
{
	size_t size, packed = 0, at = file->len;
	const void *bytes = g_bytes_get_data(message, &size);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	bool fits = size <= PROFILE_MAX_SIZE;

	if (fits) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, TABLE_BITS);
		ZSTD_CCtx_setParameter(context, ZSTD_c_chainLog, TABLE_BITS);
		g_byte_array_set_size(file, at + ZSTD_compressBound(size));
		packed = ZSTD_compress2(context, file->data + at, file->len - at, bytes, size);
		g_assert(!ZSTD_isError(packed)); /* only for lack of memory */
		g_byte_array_set_size(file, at + packed);
	}
	ZSTD_freeCCtx(context);
	g_bytes_unref(message);
	return fits && file->len <= PROFILE_MAX_SIZE ? check_ratio(packed, size, name, error) :
						       too_large(name, error);
}

/* No fewer than a reader will count, so that no file is written that could not be read. */
static size_t count_entries(const struct profile *profile)
{
	GHashTable *const tables[] = { profile->names,	      profile->binaries, profile->places,
				       profile->label_sets,   profile->samples,	 profile->branches,
				       profile->instructions, profile->drops };
	size_t nr = NR_LABEL_KEYS;

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		nr += g_hash_table_size(tables[i]);
	return MAX(nr, 2UL * g_hash_table_size(profile->totals));
}

int profile_encode(const struct profile *profile, const char *name, GBytes **result,
		   struct error *error)
{
	const uint32_t version = GUINT32_TO_LE(PROFILE_VERSION);
	g_autoptr(GByteArray) file = g_byte_array_new();
	int r;

	if (profile->overflowed)
		return fail(
			error, -EOVERFLOW,
			"the counts for %s add up to more than 2^63: use fewer windows, or lower weights",
			name);
	g_byte_array_append(file, (const uint8_t *)MAGIC, MAGIC_SIZE);
	g_byte_array_append(file, (const uint8_t *)&version, sizeof(version));
	r = count_entries(profile) > MESSAGE_MAX_ENTRIES ? too_many(name, error) : 0;
	r = r ?: append_frame(file, message_pack_windows(profile), name, error);
	r = r ?: append_frame(file, message_pack_counts(profile), name, error);
	if (r == 0)
		*result = g_byte_array_free_to_bytes(g_steal_pointer(&file));
	return r;
}

static int truncated(const char *name, struct error *error)
{
	return fail(error, -ENODATA, "%s is truncated: copy it again", name);
}

static int corrupt(const char *name, const char *problem, struct error *error)
{
	return fail(error, -EBADMSG, "%s is corrupt (%s): copy it again", name, problem);
}

static int check_header(const uint8_t *bytes, size_t size, const char *name, struct error *error)
{
	uint32_t version;

	if (!size)
		return fail(error, -ENODATA,
			    "%s is empty: give a profile, such as 'skidless record' writes", name);
	if (size >= 8 && memcmp(bytes, "PERFILE2", 8) == 0)
		return fail(
			error, -EINVAL,
			"%s is a perf.data, not a profile: convert it with 'skidless replay -o'",
			name);
	if (memcmp(bytes, MAGIC, MIN(size, MAGIC_SIZE)) != 0)
		return fail(
			error, -EINVAL,
			"%s is not a skidless profile: give one that 'skidless record' or the spool wrote",
			name);
	if (size < HEADER_SIZE)
		return truncated(name, error);

	memcpy(&version, bytes + MAGIC_SIZE, sizeof(version));
	version = GUINT32_FROM_LE(version);
	if (version > PROFILE_VERSION)
		return fail(
			error, -ENOTSUP,
			"%s has format version %u, and this skidless reads up to %u: upgrade it",
			name, version, PROFILE_VERSION);
	return version ? 0 : corrupt(name, "its version is 0", error);
}

/* Steps past the frame at *@at. */
static int read_frame(GBytes *file, size_t *at, const char *name, GBytes **result,
		      struct error *error)
{
	const uint8_t *frame = (const uint8_t *)g_bytes_get_data(file, NULL) + *at;
	size_t size = ZSTD_findFrameCompressedSize(frame, g_bytes_get_size(file) - *at);
	g_autofree void *message = NULL;
	unsigned long long length;

	if (ZSTD_isError(size))
		return ZSTD_getErrorCode(size) == ZSTD_error_srcSize_wrong ?
			       truncated(name, error) :
			       corrupt(name, ZSTD_getErrorName(size), error);
	length = ZSTD_getFrameContentSize(frame, size);
	if (length >= ZSTD_CONTENTSIZE_ERROR || !(frame[4] & HAS_CHECKSUM))
		return corrupt(name, "a frame has no size or checksum", error);
	if (length > PROFILE_MAX_SIZE)
		return too_large(name, error);
	if (check_ratio(size, length, name, error) < 0)
		return -EFBIG;

	*at += size;
	message = g_malloc(length + 1);
	size = ZSTD_decompress(message, length, frame, size);
	if (ZSTD_isError(size))
		return corrupt(name, ZSTD_getErrorName(size), error);
	*result = g_bytes_new_take(g_steal_pointer(&message), size);
	return 0;
}

static int unpack(struct unpacking *job, unsigned int parts, GBytes *message, const char *name,
		  struct error *error)
{
	const char *problem = message_unpack(job, parts, g_bytes_get_data(message, NULL),
					     g_bytes_get_size(message));

	/* Counts that belong to no window could be merged any number of times. */
	if (!problem && !job->nr_windows)
		problem = "it lists no window";
	if (problem == message_too_many)
		too_many(name, error);
	else if (problem == message_too_long)
		error_set(
			error,
			"%s is over the limit of %d rows for each of its bytes: no real profile repeats its rows",
			name, MAX_ROWS_PER_BYTE);
	else if (problem)
		corrupt(name, problem, error);
	return problem ? PROFILE_SPOILT : 0;
}

int profile_add_next_file(struct profile *sum, struct memos *memos, GBytes *file, const char *name,
			  uint64_t weight, enum profile_part part, struct error *error)
{
	g_autoptr(GBytes) windows = NULL, counts = NULL;
	struct unpacking job = { sum, memos, weight,
				 MAX(MAX_ROWS_PER_BYTE * g_bytes_get_size(file),
				     ROWS_ALWAYS_ALLOWED) };
	size_t at = HEADER_SIZE;
	int r;

	r = check_header(g_bytes_get_data(file, NULL), g_bytes_get_size(file), name, error);
	r = r ?: read_frame(file, &at, name, &windows, error);
	if (r == 0 && part == READ_WHOLE)
		r = read_frame(file, &at, name, &counts, error);
	if (counts && at < g_bytes_get_size(file))
		return fail(error, -EBADMSG,
			    "%s has bytes after its end: join profiles with 'skidless merge'",
			    name);

	r = r	  ?:
		    unpack(&job, PART_WINDOWS | (part == READ_WINDOWS ? 0 : PART_TOTALS), windows,
			   name, error);
	return r || !counts ? r : unpack(&job, PART_COUNTS, counts, name, error);
}

int profile_add_file(struct profile *sum, GBytes *file, const char *name, uint64_t weight,
		     enum profile_part part, struct error *error)
{
	owned(memos) struct memos memos = {};

	return profile_add_next_file(sum, &memos, file, name, weight, part, error);
}

int profile_decode_part(GBytes *file, const char *name, enum profile_part part,
			struct profile **result, struct error *error)
{
	owned(profile) struct profile *profile = profile_new();
	int r = profile_add_file(profile, file, name, 1, part, error);

	if (r < 0)
		return r == PROFILE_SPOILT ? -EBADMSG : r;
	if (profile->overflowed)
		return corrupt(name, "its counts add up to more than 2^63", error);
	*result = g_steal_pointer(&profile);
	return 0;
}

static bool has_first_frame(const GByteArray *bytes)
{
	return !ZSTD_isError(
		ZSTD_findFrameCompressedSize(bytes->data + HEADER_SIZE, bytes->len - HEADER_SIZE));
}

int profile_load(const char *path, enum profile_part part, GBytes **result, struct error *error)
{
	bool is_stdin = g_str_equal(path, "-");
	const char *name = input_name(path);
	owned(file) FILE *opened = is_stdin ? NULL : fopen(path, "re");
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	FILE *file = is_stdin ? stdin : opened;
	struct stat status;

	if (!file || fstat(fileno(file), &status) < 0)
		return fail_errno(error, "cannot open %s: %m", name);
	do {
		size_t at = bytes->len, size = CLAMP(4 * at, 8 * KIB, 16 * MIB);
		int r;

		g_byte_array_set_size(bytes, at + size);
		g_byte_array_set_size(bytes, at + fread(bytes->data + at, 1, size, file));
		if (ferror(file))
			return fail_errno(error, "cannot read %s: %m", name);
		r = check_header(bytes->data, bytes->len, name, error);
		if (r < 0)
			return r;
		if (MAX((size_t)status.st_size, bytes->len) > PROFILE_MAX_SIZE)
			return too_large(name, error);
	} while (!feof(file) && (part == READ_WHOLE || !has_first_frame(bytes)));

	*result = g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
	return 0;
}

int profile_read(const char *path, struct profile **result, struct error *error)
{
	g_autoptr(GBytes) file = NULL;
	int r = profile_load(path, READ_WHOLE, &file, error);

	return r ?: profile_decode(file, input_name(path), result, error);
}
