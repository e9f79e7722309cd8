// SPDX-License-Identifier: GPL-2.0-only
#include "debuginfo/binary_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

/* These look beside the file and by build ID, and then ask debuginfod if the user has set it. */
static const Dwfl_Callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = dwfl_standard_find_debuginfo,
	.section_address = dwfl_offline_section_address,
};

int binary_file_open(const char *path, struct binary_file **result, struct error *error)
{
	owned(binary_file) struct binary_file *file = g_new0(struct binary_file, 1);
	owned(fd) int fd = -1;
	const unsigned char *id;
	struct stat status;
	GElf_Addr unused;
	int size;

	/* The path may be from a profile, and opening a device or a FIFO is not harmless. */
	if (stat(path, &status) < 0 ||
	    (S_ISREG(status.st_mode) && (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0))
		return fail_errno(error, "cannot read %s: %m; check the path after --binary", path);

	file->path = g_strdup(path);
	file->session = dwfl_begin(&callbacks);
	if (fd >= 0)
		file->module = dwfl_report_elf(file->session, path, path, fd, 0, true);
	if (file->module) {
		fd_take(&fd);
		dwfl_report_end(file->session, NULL, NULL);
		file->elf = dwfl_module_getelf(file->module, &unused);
	}
	if (!file->elf)
		return fail(
			error, -ENOEXEC,
			"%s is not an ELF file: --binary takes a program, a library or a vmlinux",
			path);

	size = dwfl_module_build_id(file->module, &id, &unused);
	if (size > 0)
		build_id_set(&file->build_id, id, size);
	*result = g_steal_pointer(&file);
	return 0;
}

void binary_file_free(struct binary_file *file)
{
	if (!file)
		return;
	dwfl_end(file->session);
	g_free(file->anchor);
	g_free(file->path);
	g_free(file);
}

static struct binary_file *open_if_same(const char *path, const struct binary *binary)
{
	owned(binary_file) struct binary_file *file = NULL;
	struct error ignored;

	if (!path || binary_file_open(path, &file, &ignored) < 0)
		return NULL;
	return build_id_matches(&file->build_id, &binary->build_id) ? g_steal_pointer(&file) : NULL;
}

/* libdw's search by build ID alone, which ends at debuginfod. The caller frees the path. */
static char *search_by_build_id(const struct build_id *id)
{
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
	char *path = NULL;
	Elf *elf = NULL;
	void *data = NULL;
	int fd;

	dwfl_module_report_build_id(module, id->bytes, id->size, 0);
	fd = dwfl_build_id_find_elf(module, &data, "", 0, &path, &elf);
	if (fd >= 0 && !path) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

		path = g_file_read_link(link, NULL);
	}
	elf_end(elf);
	fd_cleanup(&fd);
	dwfl_end(session);
	return path;
}

struct binary_file *binary_file_find(const struct binary *binary)
{
	struct build_id_text id = build_id_text(&binary->build_id);
	g_autofree char *cached = NULL, *found = NULL;
	struct binary_file *file;

	if (!binary->build_id.size ||
	    (binary->kind != BINARY_FILE && binary->kind != BINARY_KERNEL))
		return NULL;
	/* perf record keeps a copy of each file that it sampled. */
	cached = g_strdup_printf("%s/.debug/.build-id/%.2s/%s/elf", g_get_home_dir(), id.hex,
				 id.hex + 2);
	file = open_if_same(binary->path, binary) ?: open_if_same(cached, binary);
	if (file)
		return file;

	/* A vmlinux is its own debug file. */
	if (binary->kind == BINARY_KERNEL) {
		g_autofree char *debug = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
							 id.hex, id.hex + 2);

		file = open_if_same(debug, binary);
		if (file)
			return file;
	}
	found = search_by_build_id(&binary->build_id);
	return open_if_same(found, binary);
}

bool binary_file_is(const struct binary_file *file, const struct binary *binary)
{
	g_autofree char *name = NULL;

	if (binary->kind == BINARY_GENERATED)
		return false;
	if (binary->build_id.size)
		return build_id_matches(&file->build_id, &binary->build_id);
	name = g_path_get_basename(file->path);
	return g_str_equal(name, binary->kind == BINARY_KERNEL ? "vmlinux" : binary->name);
}

int binary_file_check(const struct binary_file *file, const struct profile *profile,
		      const char *profile_name, struct error *error)
{
	g_autofree char *name = g_path_get_basename(file->path);
	struct build_id_text id = build_id_text(&file->build_id);
	const struct binary *namesake = NULL;

	table_for_each(struct binary, binary, profile->binaries) {
		if (binary_file_is(file, binary))
			return 0;
		if (g_str_equal(binary->name, name))
			namesake = binary;
	}
	if (namesake)
		return fail(
			error, -ENOENT,
			"%s has build ID %s, but the %s in %s has %s: give the very build that was profiled",
			file->path, id.hex[0] ? id.hex : "none", name, profile_name,
			build_id_text(&namesake->build_id).hex);
	return fail(error, -ENOENT,
		    "%s (build ID %s) is not in %s: give the very build that was profiled",
		    file->path, id.hex[0] ? id.hex : "none", profile_name);
}

/* 0 if the file has no such symbol. */
static uint64_t anchor_address(struct binary_file *file, const char *anchor)
{
	if (g_strcmp0(file->anchor, anchor) == 0)
		return file->anchor_address;
	g_free(file->anchor);
	file->anchor = g_strdup(anchor);
	file->anchor_address = 0;

	for (int i = dwfl_module_getsymtab(file->module); i-- > 0 && !file->anchor_address;) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &address, NULL,
							   NULL, NULL);

		if (g_strcmp0(name, anchor) == 0)
			file->anchor_address = address;
	}
	return file->anchor_address;
}

bool binary_file_address(struct binary_file *file, const struct place *place, uint64_t *address)
{
	bool is_kernel = place->binary->kind == BINARY_KERNEL;
	uint64_t anchor = is_kernel ? anchor_address(file, place->binary->anchor) : 0;
	GElf_Phdr segment;

	if (is_kernel ? !anchor : place->binary->kind != BINARY_FILE)
		return false;

	/* Only executable segments: under lld, the others share pages of the file with them. */
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t inside = is_kernel ? anchor + place->offset - segment.p_vaddr :
					      place->offset - segment.p_offset;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    inside < segment.p_filesz) {
			*address = segment.p_vaddr + inside;
			return true;
		}
	}
	return false;
}

const char *binary_file_debug_path(const struct binary_file *file)
{
	const char *debug = NULL;
	Dwarf_Addr bias;

	if (!dwfl_module_getdwarf(file->module, &bias))
		return NULL;
	dwfl_module_info(file->module, NULL, NULL, NULL, NULL, NULL, NULL, &debug);
	return debug ?: file->path;
}
