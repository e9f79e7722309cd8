/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds a task's cgroup, and tells user space its path. The path is read here because a short-lived
 * cgroup is gone before its samples are drained, and the agent may have no cgroup mounts at all.
 */
#pragma once

#include "kernel_memory.h"

#define CGROUP_MAX_DEPTH       24
#define CGROUP_MAX_HIERARCHIES 20

/* Each hierarchy numbers its cgroups from 1, so IDs of v1 are set apart from those of v2. */
#define CGROUP_V1_BIT (1ULL << 63)

static __always_inline __u64 cgroup_id_of(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, kn, id);
}

/* NULL for a root. A cgroup starts with its own css, so the two have one address. */
static __always_inline struct cgroup *cgroup_parent_of(struct cgroup *cgroup)
{
	return (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
}

/* The task's cgroup in a hierarchy, of which v2 is number 0. NULL if there is no such hierarchy. */
static __always_inline struct cgroup *cgroup_of(struct task_struct *task, __u32 hierarchy)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct list_head *head, *node;

	if (!hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);

	head = node = __builtin_preserve_access_index(&set->cgrp_links);
	for (int i = 0; i < CGROUP_MAX_HIERARCHIES; i++) {
		struct cgrp_cset_link *link;
		struct cgroup *cgroup;

		node = BPF_CORE_READ(node, next);
		if (node == head)
			break;
		link = (void *)node -
		       __builtin_preserve_field_info(((struct cgrp_cset_link *)0)->cgrp_link,
						     BPF_FIELD_BYTE_OFFSET);
		cgroup = BPF_CORE_READ(link, cgrp);
		if (BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy)
			return cgroup;
	}
	return NULL;
}

/* Whether the current task is in cgroup @id or below it. */
__noinline int cgroup_holds_current(__u32 hierarchy, __u64 id)
{
	struct cgroup *cgroup = cgroup_of((struct task_struct *)bpf_get_current_task(), hierarchy);

	for (int i = 0; i < CGROUP_MAX_DEPTH && cgroup; i++) {
		if (cgroup_id_of(cgroup) == id)
			return true;
		cgroup = cgroup_parent_of(cgroup);
	}
	return false;
}

/* The cgroup that names the task's service: that of v2, unless only v1 has placed the task. */
static __always_inline struct cgroup *cgroup_of_service(struct task_struct *task, __u64 *id)
{
	struct cgroup *cgroup = cgroup_of(task, 0);

	if (settings.v1_hierarchy && !cgroup_parent_of(cgroup)) {
		cgroup = cgroup_of(task, settings.v1_hierarchy);
		*id = cgroup_id_of(cgroup) | CGROUP_V1_BIT;
	} else {
		*id = cgroup_id_of(cgroup);
	}
	return cgroup;
}

/* Writes the path into the CPU's scratch message, and its length into the message's arg. */
__noinline int cgroup_describe(__u32 cpu, __u64 address)
{
	struct skid_scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
	struct cgroup *cgroup = (struct cgroup *)address;

	if (!scratch)
		return 0;

	in_memory(scratch->cgroup.message.arg) = 0;
	for (int i = 0; i < CGROUP_MAX_DEPTH; i++) {
		struct cgroup *parent = cgroup_parent_of(cgroup);
		__u64 used = in_memory(scratch->cgroup.message.arg);
		long length;

		opaque(used);
		if (!parent || used >= CGROUP_PATH_MAX)
			break;
		length = bpf_probe_read_kernel_str(scratch->cgroup.names + used, CGROUP_NAME_MAX,
						   BPF_CORE_READ(cgroup, kn, name));
		if (length < 0)
			break;
		in_memory(scratch->cgroup.message.arg) += length;
		cgroup = parent;
	}
	return 0;
}

/* Sends the path, unless this bank has seen it. Returns false if the ring is full. */
static __always_inline bool cgroup_announce(const struct skid_tables *tables, __u64 id,
					    __u64 address)
{
	__u64 *sent = &tables->bank->cgroups[hash_slot(id, CGROUP_SLOTS - 1)];
	struct skid_cgroup_message *announcement = &tables->scratch->cgroup;

	if (*sent == id)
		return true;

	cgroup_describe(tables->cpu, address);
	announcement->id = id;
	if (!send_cut(tables, MESSAGE_CGROUP, announcement, names, announcement->message.arg))
		return false;
	*sent = id;
	return true;
}
