// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a perf.data around its records. */
#include "replay/recording.h"

#define MAGIC	      "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"

#define MAX_SECTION_SIZE (64 * MIB)

struct section {
	uint64_t offset;
	uint64_t size;
};

/* A pipe has only this. */
struct start {
	char magic[8];
	uint64_t header_size;
};

struct file_header {
	struct start start;
	uint64_t attr_size; /* of an attr and the section of its IDs */
	struct section attrs;
	struct section data;
	struct section event_types;
	uint64_t features[4];
};

static int truncated(const struct recording *recording, struct error *error)
{
	return fail(error, -ENODATA,
		    "%s is truncated within its header: copy it again, or make a new recording",
		    recording->name);
}

static bool is_within(const struct recording *recording, struct section section)
{
	return section.offset <= recording->size &&
	       section.size <= recording->size - section.offset;
}

static int read_section(struct recording *recording, struct section section, char **result,
			struct error *error)
{
	if (section.size > MAX_SECTION_SIZE)
		return recording_corrupt(recording, "a section of its header is over 64 MB", error);
	if (!is_within(recording, section))
		return truncated(recording, error);
	*result = g_malloc0(section.size + 1);
	if (pread(fileno(recording->file), *result, section.size, (off_t)section.offset) < 0)
		return fail_errno(error, "cannot read %s: %m", recording->name);
	return 0;
}

static int read_events(struct recording *recording, const struct file_header *file,
		       struct error *error)
{
	size_t attr_size = file->attr_size - sizeof(struct section), ids_size = 0;
	g_autofree char *entries = NULL;
	int r;

	if (file->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) || !file->attrs.size ||
	    file->attrs.size % file->attr_size)
		return recording_corrupt(recording, "its table of events is malformed", error);
	r = read_section(recording, file->attrs, &entries, error);

	for (uint64_t at = 0; r == 0 && at < file->attrs.size; at += file->attr_size) {
		g_autofree char *ids = NULL;
		struct section section;

		memcpy(&section, entries + at + attr_size, sizeof(section));
		r = read_section(recording, section, &ids, error);
		if (r < 0)
			return r;
		ids_size += section.size;
		if (ids_size > MAX_SECTION_SIZE ||
		    !header_add_event(&recording->header, entries + at, attr_size,
				      (struct cursor){ ids, section.size }))
			r = recording_corrupt(recording, "it has too many events", error);
	}
	return r;
}

static bool has_feature(const struct file_header *file, unsigned int feature)
{
	return file->features[feature / 64] >> (feature % 64) & 1;
}

/* They follow the data, so a recording that was cut short has to do without them. */
static int read_features(struct recording *recording, const struct file_header *file,
			 struct error *error)
{
	uint64_t entry = file->data.offset + file->data.size;

	for (unsigned int feature = 0; feature < 8 * sizeof(file->features); feature++) {
		g_autofree char *contents = NULL;
		struct section section;
		int r;

		if (!has_feature(file, feature))
			continue;
		if (pread(fileno(recording->file), &section, sizeof(section), (off_t)entry) !=
			    sizeof(section) ||
		    !is_within(recording, section)) {
			recording->cut_short = true;
			break;
		}
		entry += sizeof(section);
		if (feature > FEATURE_PMU_MAPPINGS || !section.size)
			continue;

		r = read_section(recording, section, &contents, error);
		if (r < 0)
			return r;
		if (!header_add_feature(&recording->header, feature,
					(struct cursor){ contents, section.size }))
			return recording_corrupt(recording, "a feature section is malformed",
						 error);
	}
	return 0;
}

/* File mode has to seek, so one that arrives through a pipe is first copied. */
static int make_seekable(struct recording *recording, const struct start *start,
			 struct error *error)
{
	owned(file) FILE *pipe = recording->file;
	char buffer[64 * KIB];
	size_t got = sizeof(*start);

	recording->file = tmpfile();
	memcpy(buffer, start, got);
	while (recording->file && got && fwrite(buffer, 1, got, recording->file) == got) {
		recording->size += got;
		got = fread(buffer, 1, sizeof(buffer), pipe);
	}
	if (got || fflush(recording->file) != 0)
		return fail_errno(error, "cannot copy %s into /tmp: %m; give its path instead",
				  recording->name);
	return 0;
}

static int read_file_mode(struct recording *recording, struct error *error)
{
	struct file_header file;
	int r;

	if (pread(fileno(recording->file), &file, sizeof(file), 0) != sizeof(file))
		return truncated(recording, error);
	if (has_feature(&file, FEATURE_DIR_FORMAT))
		return fail(error, -ENOTSUP,
			    "%s is part of a directory recording: record without --threads",
			    recording->name);
	r = read_events(recording, &file, error);
	if (r < 0)
		return r;
	if (file.data.offset < sizeof(file))
		return recording_corrupt(recording, "its data overlaps its header", error);
	if (file.data.offset > recording->size)
		return truncated(recording, error);

	/* perf fills in the size of the data last, so one that was killed leaves 0. */
	if (file.data.size && is_within(recording, file.data)) {
		recording->data_end = file.data.offset + file.data.size;
		r = read_features(recording, &file, error);
	} else {
		recording->cut_short = true;
	}
	recording->position = file.data.offset;
	fseeko(recording->file, (off_t)file.data.offset, SEEK_SET);
	return r;
}

int recording_read_layout(struct recording *recording, struct error *error)
{
	struct start start = {};
	size_t got = fread(&start, 1, sizeof(start), recording->file);

	if (ferror(recording->file))
		return fail_errno(error, "cannot read %s: %m; give a file that perf record wrote",
				  recording->name);
	if (got == 0)
		return fail(error, -ENODATA, "%s is empty: give a file that perf record wrote",
			    recording->name);
	if (memcmp(start.magic, MAGIC_SWAPPED, sizeof(start.magic)) == 0)
		return fail(
			error, -ENOTSUP,
			"%s is from a big-endian machine, which skidless does not support: use perf",
			recording->name);
	if (memcmp(start.magic, MAGIC, MIN(got, sizeof(start.magic))) != 0)
		return fail(
			error, -EINVAL,
			"%s is not a perf.data file: give one that perf record wrote, unpacked if it was archived",
			recording->name);
	if (got < sizeof(start))
		return truncated(recording, error);

	recording->position = sizeof(start);
	if (start.header_size == sizeof(start))
		return 0;
	if (start.header_size != sizeof(struct file_header))
		return recording_corrupt(recording, "its header has an unknown size", error);
	if (!recording->size) {
		int r = make_seekable(recording, &start, error);

		if (r < 0)
			return r;
	}
	return read_file_mode(recording, error);
}
