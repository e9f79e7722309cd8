// SPDX-License-Identifier: GPL-2.0-only
#include "replay/header.h"

#include "base/name.h"
#include "pmu/event.h"
#include "pmu/precise.h"
#include "replay/records.h"
#include "sideband/sideband.h"

#include <sys/utsname.h>

#define MISC_BUILD_ID_SIZE (1 << 15)
#define EVENT_UPDATE_NAME  2

void header_init(struct header *header)
{
	*header = (struct header){
		.attrs = array_of(struct perf_event_attr),
		.names = g_ptr_array_new_with_free_func(name_destroy),
		.ids = g_hash_table_new(NULL, NULL),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.machine = origin_new(),
	};
}

void header_clear(struct header *header)
{
	g_array_unref(header->attrs);
	g_ptr_array_unref(header->names);
	g_hash_table_unref(header->ids);
	g_hash_table_unref(header->build_ids);
	origin_free(header->machine);
}

/* Until the recording gives a name. */
static const char *default_name(const struct perf_event_attr *attr)
{
	const struct event *generic = event_by_config(attr->type, attr->config);
	char name[64];

	if (generic)
		return name_new(generic->name);
	if (attr->type == PERF_TYPE_RAW)
		snprintf(name, sizeof(name), "r%llx", attr->config);
	else
		snprintf(name, sizeof(name), "type=%u,config=%#llx", attr->type, attr->config);
	return name_new(name);
}

static void rename_event(struct header *header, int64_t event, const char *name)
{
	if (event < 0 || event >= header->names->len || !*name)
		return;
	name_unref(header->names->pdata[event]);
	header->names->pdata[event] = (void *)name_new(name);
}

bool header_add_event(struct header *header, const void *attr, size_t attr_size, struct cursor ids)
{
	struct perf_event_attr known = {};

	if (!attr || attr_size < PERF_ATTR_SIZE_VER0 || header->attrs->len >= MAX_EVENTS)
		return false;
	memcpy(&known, attr, MIN(attr_size, sizeof(known)));
	g_array_append_val(header->attrs, known);
	g_ptr_array_add(header->names, (void *)default_name(&known));

	/* Stored plus one, so that 0 can mean none. */
	while (ids.left >= sizeof(uint64_t))
		g_hash_table_insert(header->ids, GSIZE_TO_POINTER(cursor_u64(&ids)),
				    GUINT_TO_POINTER(header->attrs->len));
	return true;
}

int header_event_with_id(const struct header *header, uint64_t id)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(header->ids, GSIZE_TO_POINTER(id))) - 1;
}

static bool add_build_id(struct header *header, uint16_t misc, struct cursor cursor)
{
	const uint8_t *field = cursor_take(&cursor, 1, sizeof(uint32_t) + BUILD_ID_MAX + 4);
	const char *path = cursor_string(&cursor, cursor.left);
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id, *earlier;

	if (!field || cursor.overrun)
		return false;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	field += sizeof(uint32_t); /* the machine's PID */
	build_id_set(&id, field, misc & MISC_BUILD_ID_SIZE ? field[BUILD_ID_MAX] : BUILD_ID_MAX);

	/* perf names the kernel after its vmlinux, if it found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && path[0] != '[' && !strstr(path, ".ko"))
		path = KERNEL_PATH;

	/* A path that had two builds during the recording identifies neither. */
	earlier = g_hash_table_lookup(header->build_ids, path);
	if (!earlier)
		g_hash_table_insert(header->build_ids, g_strdup(path), g_memdup2(&id, sizeof(id)));
	else if (!build_id_matches(earlier, &id))
		*earlier = (struct build_id){};
	return true;
}

const struct build_id *header_build_id(const struct header *header, const char *path)
{
	return g_hash_table_lookup(header->build_ids,
				   g_str_has_prefix(path, KERNEL_PATH) ? KERNEL_PATH : path);
}

static bool add_build_ids(struct header *header, struct cursor *cursor)
{
	while (cursor->left) {
		struct perf_event_header record;
		struct cursor body;

		cursor_copy(cursor, &record, sizeof(record));
		body = (struct cursor){ cursor->at, record.size - sizeof(record) };
		if (!cursor_take(cursor, body.left, 1) || !add_build_id(header, record.misc, body))
			return false;
	}
	return true;
}

static const char *counted_string(struct cursor *cursor)
{
	return cursor_string(cursor, cursor_u32(cursor));
}

static void add_names(struct header *header, struct cursor *cursor)
{
	uint32_t nr_events = cursor_u32(cursor), attr_size = cursor_u32(cursor);

	for (uint32_t event = 0; event < nr_events && !cursor->overrun; event++) {
		uint32_t nr_ids;

		cursor_take(cursor, 1, attr_size);
		nr_ids = cursor_u32(cursor);
		rename_event(header, event, counted_string(cursor));
		cursor_take(cursor, nr_ids, sizeof(uint64_t));
	}
}

static void add_pmus(struct header *header, struct cursor *cursor)
{
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		uint32_t type = cursor_u32(cursor);
		const char *name = counted_string(cursor);

		if (g_str_equal(name, "ibs_op"))
			header->ibs_op_type = type;
		if (g_str_equal(name, "ibs_fetch"))
			header->ibs_fetch_type = type;
	}
}

/* On x86, "VENDOR,FAMILY,MODEL,STEPPING". */
static void add_cpu(struct header *header, const char *cpuid)
{
	unsigned int family, model;

	if (sscanf(cpuid, "AuthenticAMD,%4u,%4u", &family, &model) == 2)
		header->quirks = ibs_quirks(family, model);
}

/* Returns the text. */
static const char *note(const char **name, struct cursor *cursor)
{
	const char *text = counted_string(cursor);

	name_unref(*name);
	*name = name_if_any(text);
	return text;
}

bool header_add_feature(struct header *header, uint64_t feature, struct cursor contents)
{
	struct utsname system = {};

	uname(&system);
	switch (feature) {
	case FEATURE_BUILD_ID:
		return add_build_ids(header, &contents);
	case FEATURE_HOSTNAME:
		header->same_host =
			g_str_equal(note(&header->machine->host, &contents), system.nodename);
		break;
	case FEATURE_OSRELEASE:
		header->same_release = g_str_equal(
			note(&header->machine->kernel_release, &contents), system.release);
		break;
	case FEATURE_ARCH:
		note(&header->machine->architecture, &contents);
		break;
	case FEATURE_CPUDESC:
		note(&header->machine->cpu_model, &contents);
		break;
	case FEATURE_CPUID:
		add_cpu(header, counted_string(&contents));
		break;
	case FEATURE_PMU_MAPPINGS:
		add_pmus(header, &contents);
		break;
	case FEATURE_EVENT_DESC:
		add_names(header, &contents);
		break;
	default:
		break;
	}
	return !contents.overrun;
}

bool header_add_record(struct header *header, const struct perf_event_header *record)
{
	struct cursor cursor = cursor_after_header(record), peek = cursor;
	const void *attr;
	uint64_t value;

	switch (record->type) {
	case RECORD_ATTR:
		cursor_u32(&peek); /* the type comes before the size */
		value = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
		attr = cursor_take(&cursor, 1, value);
		return header_add_event(header, attr, value, cursor);
	case RECORD_BUILD_ID:
		return add_build_id(header, record->misc, cursor);
	case RECORD_FEATURE:
		value = cursor_u64(&cursor);
		return header_add_feature(header, value, cursor);
	case RECORD_EVENT_UPDATE:
		if (cursor_u64(&cursor) != EVENT_UPDATE_NAME)
			return true;
		value = cursor_u64(&cursor);
		rename_event(header, header_event_with_id(header, value),
			     cursor_string(&cursor, cursor.left));
		return !cursor.overrun;
	default:
		return true;
	}
}
