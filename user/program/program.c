// SPDX-License-Identifier: GPL-2.0-only
#include "program/program.h"

#include "live.skel.h"
#include "program/loading.h"
#include "program/privileges.h"
#include "replay.skel.h"

#ifdef __x86_64__
#include "direct.skel.h"
#endif

#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/mman.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

#define LIVE_RING_SIZE	 (256 * KIB)
#define LOW_RATE	 500
#define REPLAY_RING_SIZE MIB
#define MARKS_SIZE	 (PROCESS_MARKS * sizeof(struct skid_process_mark))
#define REPLAYED_SIZE	 (REPLAY_SLOTS * sizeof(struct skid_sample))

/* A sample can send its stack, an entry for each record, and a few short messages. */
G_STATIC_ASSERT(REPLAY_SLOTS *
			(sizeof(struct skid_stack) + sizeof(struct skid_branch_message) + 256) <
		REPLAY_RING_SIZE);

/* A skeleton's function that gives its object file. */
typedef const void *(*elf_source)(size_t *size);

static int open_object(struct program *program, elf_source source, bool replay, struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "skidless");
	size_t size;
	const void *elf = source(&size);

	if (!replay && access(KERNEL_BTF, R_OK) < 0)
		return fail_errno(
			error,
			"the kernel offers no BTF (%s: %m): mount sysfs, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y",
			KERNEL_BTF);

	loading_set_log();
	program->object = bpf_object__open_mem(elf, size, &options);
	return program->object ? 0 :
				 loading_failed(negative_errno(), "open the BPF programs", error);
}

/* All objects have the maps of bpf/maps.h, so those are found by name and not by skeleton. */
static struct bpf_map *map_named(const struct program *program, const char *name)
{
	return bpf_object__find_map_by_name(program->object, name);
}

static int fd_of(const struct program *program, const char *name)
{
	return bpf_map__fd(map_named(program, name));
}

static size_t banks_size(const struct program *program)
{
	return program->bank_size * program->nr_cpus;
}

static int map_memory(int fd, size_t size, void *result)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return negative_errno();
	memcpy(result, &memory, sizeof(memory));
	return 0;
}

static int create_bank(struct program *program, unsigned int bank)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	int r;

	r = bpf_map_create(BPF_MAP_TYPE_ARRAY, "skidless_bank", sizeof(__u32), program->bank_size,
			   program->nr_cpus, &options);
	if (r < 0)
		return r;
	program->banks[bank].fd = r;
	r = map_memory(r, banks_size(program), &program->banks[bank].memory);
	if (r < 0)
		return r;
	for (unsigned int cpu = 0; cpu < program->nr_cpus; cpu++)
		program_bank(program, bank, cpu)->id = bank;
	return 0;
}

static int create_inner_maps(struct program *program, size_t ring_size)
{
	int r;

	for (unsigned int bank = 0; bank < G_N_ELEMENTS(program->banks); bank++) {
		r = create_bank(program, bank);
		if (r < 0)
			return r;
	}
	for (unsigned int cpu = 0; cpu < program->nr_cpus; cpu++) {
		r = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "skidless_ring", 0, 0, ring_size, NULL);
		if (r < 0)
			return r;
		program->ring_fds[cpu] = r;
	}
	return 0;
}

/* Each update of a map of maps waits for an RCU grace period; a batch, where allowed, waits once.
 */
static int install_rings(struct program *program)
{
	int map = fd_of(program, "rings");
	g_autofree __u32 *cpus = g_new(__u32, program->nr_cpus);
	__u32 count = program->nr_cpus;
	int r = 0;

	for (unsigned int cpu = 0; cpu < program->nr_cpus; cpu++)
		cpus[cpu] = cpu;
	if (bpf_map_update_batch(map, cpus, program->ring_fds, &count, NULL) == 0)
		return 0;
	for (unsigned int cpu = 0; cpu < program->nr_cpus && r == 0; cpu++)
		r = bpf_map_update_elem(map, &cpus[cpu], &program->ring_fds[cpu], BPF_ANY);
	return r;
}

static struct program *program_new(const struct program_options *options)
{
	struct program *program = g_new0(struct program, 1);
	unsigned int cap = options->table_slots ?: UINT_MAX;

	program->nr_cpus = options->replay ? 1 : options->nr_cpus;
	program->sample_slots = MIN(SAMPLE_SLOTS, cap);
	program->branch_slots = options->settings.max_branches ? MIN(BRANCH_SLOTS, cap) : 0;
	program->bank_size = offsetof(struct skid_bank, branches) +
			     program->branch_slots * sizeof(struct skid_branch_entry);
	program->banks[0].fd = program->banks[1].fd = -1;
	program->ring_fds = g_new(int, program->nr_cpus);
	for (unsigned int cpu = 0; cpu < program->nr_cpus; cpu++)
		program->ring_fds[cpu] = -1;
	return program;
}

/* Loads the object, whose own maps have their sizes by now. */
static int load_object(struct program *program, const char *entry, struct skid_settings settings)
{
	int r;

	settings.sample_mask = program->sample_slots - 2;
	settings.branch_mask = program->branch_slots ? program->branch_slots - 2 : 0;
	bpf_map__set_max_entries(map_named(program, "scratches"), program->nr_cpus);
	bpf_map__set_max_entries(map_named(program, "rings"), program->nr_cpus);
	bpf_map__set_max_entries(map_named(program, "watched_lines"),
				 settings.features & SAMPLE_DATA ? WATCHED_LINES : 1);
	bpf_map__set_inner_map_fd(map_named(program, "rings"), program->ring_fds[0]);
	bpf_map__set_inner_map_fd(map_named(program, "active_bank"), program->banks[0].fd);

	r = bpf_map__set_initial_value(map_named(program, ".rodata"), &settings, sizeof(settings));
	r = r ?: bpf_object__load(program->object);
	if (r < 0)
		return r;
	program->entry_fd =
		bpf_program__fd(bpf_object__find_program_by_name(program->object, entry));
	program->active_bank_fd = fd_of(program, "active_bank");
	return 0;
}

/*
 * A CPU may cost a megabyte, and branch tables take half of that. Beside them the rings have the
 * least that will do, except at rates which nobody leaves on.
 */
static bool is_frugal(const struct program_options *options)
{
	return options->settings.max_branches && options->rate <= LOW_RATE;
}

static size_t ring_size(const struct program_options *options)
{
	if (options->replay)
		return REPLAY_RING_SIZE;
	return is_frugal(options) ? LIVE_RING_SIZE / 2 : LIVE_RING_SIZE;
}

/* Copies a second to make room for. Many CPUs seldom all miss at once, with the largest stacks. */
static uint64_t copy_rate(const struct program_options *options)
{
	unsigned int nr = options->nr_cpus;

	return options->rate * (is_frugal(options) ? MAX(nr / 4, MIN(nr, 2)) : nr);
}

static int load_replay(struct program *program, const struct program_options *options)
{
	struct skid_settings settings = options->settings;

	settings.ring_wakeup = UINT64_MAX;
	bpf_map__set_max_entries(map_named(program, "samples"), REPLAY_SLOTS);
	return load_object(program, "on_replay", settings) ?:
		       map_memory(fd_of(program, "samples"), REPLAYED_SIZE, &program->replayed);
}

static int load_live(struct program *program, const struct program_options *options)
{
	struct skid_settings settings = options->settings;
	unsigned int nr_books = program->nr_cpus * MAX(settings.nr_events, 1);
	int r;

	settings.ring_wakeup = ring_size(options) / 2;
	program->overflows_size = nr_books * sizeof(*program->overflows);
	bpf_map__set_max_entries(map_named(program, "samples"), program->nr_cpus);
	bpf_map__set_max_entries(map_named(program, "readers"), program->nr_cpus);
	bpf_map__set_max_entries(map_named(program, "overflows"), nr_books);
	bpf_map__set_max_entries(map_named(program, "notifications"), getpagesize());
	bpf_map__set_max_entries(map_named(program, "event_numbers"),
				 program->nr_cpus * MAX_SAMPLED_EVENTS);

	program->nr_events = settings.nr_events;
	program->tracing = tracing_new(program->object, program->nr_cpus, &settings);
	unwind_maps_prepare(program->object, program->nr_cpus, copy_rate(options), &settings);

	r = load_object(program, "on_overflow", settings);
	if (r == 0 && settings.stacks == STACKS_UNWIND)
		r = unwind_maps_start(program->object, &program->unwinding);
	if (r == 0 && settings.stacks != STACKS_OFF)
		r = map_memory(fd_of(program, "runtimes"), sizeof(*program->runtimes),
			       &program->runtimes);
	program->notify_fd = fd_of(program, "notifications");
	r = r ?: map_memory(fd_of(program, "process_marks"), MARKS_SIZE, &program->marks);
	r = r ?: map_memory(fd_of(program, ".bss"), sizeof(*program->filter), &program->filter);
	return r     ?:
		       map_memory(fd_of(program, "overflows"), program->overflows_size,
				  &program->overflows);
}

static int load_from(elf_source source, const struct program_options *options,
		     struct program **result, struct error *error)
{
	owned(program) struct program *program = program_new(options);
	with_privilege(PRIVILEGE_PROGRAMS);
	int r;

	r = loading_check_jit(error) ?: open_object(program, source, options->replay, error);
	if (r < 0)
		return r;
	r = create_inner_maps(program, ring_size(options));
	if (r < 0)
		return loading_failed(r, "create the BPF maps", error);
	r = (options->replay ? load_replay : load_live)(program, options);
	if (r < 0)
		return loading_failed(r, "load the BPF programs", error);
	r = loading_check_compiled(program->entry_fd, error);
	if (r < 0)
		return r;
	r = install_rings(program);
	if (r < 0)
		return loading_failed(r, "install the BPF rings", error);
	r = program_activate(program, 0, error);
	if (r < 0)
		return r;

	malloc_trim(0); /* libbpf has just freed its copy of the kernel's BTF */
	*result = g_steal_pointer(&program);
	return 0;
}

int program_load(const struct program_options *options, struct program **result,
		 struct error *error)
{
	if (options->replay)
		return load_from(replay_bpf__elf_bytes, options, result, error);
#ifdef __x86_64__
	/* The same programs, but quicker. libbpf soon finds out if the kernel is too old for them.
	 */
	if (load_from(direct_bpf__elf_bytes, options, result, &(struct error){}) == 0)
		return 0;
#endif
	return load_from(live_bpf__elf_bytes, options, result, error);
}

void program_free(struct program *program)
{
	if (!program)
		return;
	tracing_free(program->tracing);
	if (program->replayed)
		munmap(program->replayed, REPLAYED_SIZE);
	if (program->filter)
		munmap(program->filter, sizeof(*program->filter));
	if (program->marks)
		munmap(program->marks, MARKS_SIZE);
	if (program->overflows)
		munmap(program->overflows, program->overflows_size);
	if (program->runtimes)
		munmap(program->runtimes, sizeof(*program->runtimes));
	unwind_maps_cleanup(&program->unwinding);
	for (size_t bank = 0; bank < G_N_ELEMENTS(program->banks); bank++) {
		if (program->banks[bank].memory)
			munmap(program->banks[bank].memory, banks_size(program));
		fd_cleanup(&program->banks[bank].fd);
	}
	for (unsigned int cpu = 0; cpu < program->nr_cpus; cpu++)
		fd_cleanup(&program->ring_fds[cpu]);
	bpf_object__close(program->object);
	g_free(program->ring_fds);
	g_free(program);
}

int program_activate(struct program *program, unsigned int bank, struct error *error)
{
	with_privilege(PRIVILEGE_MAPS);
	__u32 zero = 0;

	if (bpf_map_update_elem(program->active_bank_fd, &zero, &program->banks[bank].fd, BPF_ANY) <
	    0)
		return fail_errno(error, "cannot swap the BPF tables: %m");
	return 0;
}

int program_add_event(struct program *program, uint64_t id, uint32_t number)
{
	with_privilege(PRIVILEGE_MAPS);

	return bpf_map_update_elem(fd_of(program, "event_numbers"), &id, &number, BPF_ANY);
}

void program_remove_event(struct program *program, uint64_t id)
{
	with_privilege(PRIVILEGE_MAPS);

	bpf_map_delete_elem(fd_of(program, "event_numbers"), &id);
}

int program_replay(struct program *program, unsigned int nr, struct error *error)
{
	__u64 argument = nr;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	if (bpf_prog_test_run_opts(program->entry_fd, &run) < 0)
		return loading_failed(negative_errno(), "run the replay program", error);
	return 0;
}
