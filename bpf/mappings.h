/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds what the current process has mapped at an address, in the kernel's own tree.
 *
 * A table filled by the agent would lag behind each fork, exec and dlopen, and bpf_find_vma() works
 * only once in an interrupt. This walk takes no lock, so it checks what it finds.
 */
#pragma once

#include "excerpt.h"
#include "unwind_cache.h"
#include "unwind_step.h"
#include "warm.h"

#define RBTREE_MAX_DEPTH 32 /* for 65,530 mappings */
#define MAPLE_MAX_DEPTH	 8

/* A maple node is a parent, its pivots, and one more slot than that. Its type is in its pointer. */
#define MAPLE_NODE_WORDS   32
#define MAPLE_TYPE(at)	   (((at) >> 3) & 15)
#define MAPLE_LEAF	   1
#define MAPLE_WITH_GAPS	   3
#define MAPLE_PIVOTS(type) ((type) == MAPLE_WITH_GAPS ? 9 : 15)

#define VMA_EXECUTABLE 4

/* The red-black tree gave way to the maple tree in Linux 6.1. */
struct mm_struct___trees {
	struct {
		struct rb_node *rb_node;
	} mm_rb;
	struct {
		void *ma_root;
	} mm_mt;
} __attribute__((preserve_access_index));

struct vm_area_struct___plain {
	struct rb_node vm_rb;
	unsigned long vm_flags;
} __attribute__((preserve_access_index));

/* Linux 6.6 renamed the time of the last change, and 6.11 split it. */
struct inode___times {
	struct timespec64 i_ctime;
	struct timespec64 __i_ctime;
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
} __attribute__((preserve_access_index));

#define I_CTIME_QUERIED (1U << 31)

enum skid_lookup {
	LOOKUP_FOUND,
	LOOKUP_NOTHING,
	LOOKUP_FAILED, /* the tree changed meanwhile */
};

enum skid_content {
	CONTENT_DATA,
	CONTENT_FILE,	   /* code whose rules are in the cache, if the file has a key */
	CONTENT_GENERATED, /* code without a file, as a JIT compiler's */
};

struct skid_mapping {
	__u64 start;
	__u64 size;
	__u64 offset;
	__u64 content;
	struct skid_file file;
};

#define SEEN_MAPPINGS 8
#define NEAR_MEMOS    512
#define NR_TRAILS     8

struct skid_unwinder {
	__u64 mm;
	__u64 node[MAPLE_NODE_WORDS]; /* or any other copy from the kernel */
	__u64 entry;		      /* of the tree */
	struct skid_mapping found;
	struct skid_mapping seen[SEEN_MAPPINGS]; /* by this walk */
	__u64 nr_seen;
	__u64 latest; /* the index of the last frame's */
	struct skid_rule rule;
	struct skid_walk_message out;
	struct skid_excerpt excerpt; /* on the stack */
	__u64 memos[NEAR_MEMOS];     /* those of the cache that this CPU used last */
	struct skid_trail trails[NR_TRAILS];
};

/* One for each slot of the samples. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct skid_unwinder);
} unwinders SEC(".maps");

/* NULL unless stacks are unwound, so the verifier skips all that follows it. */
static __always_inline struct skid_unwinder *unwinder_in(__u32 slot)
{
	return settings.stacks == STACKS_UNWIND ? bpf_map_lookup_elem(&unwinders, &slot) : NULL;
}

/* The same for the part of it that finds mappings, which also serves for data. */
static __always_inline struct skid_unwinder *finder_in(__u32 slot)
{
	return settings.features & SAMPLE_DATA ? bpf_map_lookup_elem(&unwinders, &slot) :
						 unwinder_in(slot);
}

static __always_inline struct skid_trail *trail_of(struct skid_unwinder *unwinder)
{
	return &unwinder->trails[hash_slot(in_memory(unwinder->mm), NR_TRAILS - 1)];
}

static __always_inline __u64 rbtree_find(struct mm_struct___trees *mm, __u64 address)
{
	struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);

	for (int level = 0; level < RBTREE_MAX_DEPTH && node; level++) {
		struct vm_area_struct *vma =
			(void *)node -
			__builtin_preserve_field_info(((struct vm_area_struct___plain *)0)->vm_rb,
						      BPF_FIELD_BYTE_OFFSET);

		if (address < BPF_CORE_READ(vma, vm_start))
			node = BPF_CORE_READ(node, rb_left);
		else if (address >= BPF_CORE_READ(vma, vm_end))
			node = BPF_CORE_READ(node, rb_right);
		else
			return (__u64)vma;
	}
	return 0;
}

/* Where each read is a call, the node has been copied. */
static __always_inline __u64 maple_word(const struct skid_unwinder *unwinder, __u64 node, __u64 i)
{
	return DIRECT_LOADS ? kernel_word(node + i * sizeof(__u64)) : unwinder->node[i];
}

/* Moves the unwinder's entry one level down. Returns whether it is a node still. */
__noinline int maple_descend(__u32 slot, __u64 address)
{
	struct skid_unwinder *unwinder = finder_in(slot);
	__u64 node, type, pivots, i;

	if (!unwinder || !unwinder->entry)
		return false;
	node = unwinder->entry & -sizeof(unwinder->node);
	if (!DIRECT_LOADS &&
	    bpf_probe_read_kernel(unwinder->node, sizeof(unwinder->node), (void *)node))
		return false;
	trail_add(trail_of(unwinder), node);
	type = MAPLE_TYPE(unwinder->entry);
	pivots = MAPLE_PIVOTS(type);
	for (i = 0; i < MAPLE_PIVOTS(MAPLE_LEAF) && maple_word(unwinder, node, 1 + i) < address;
	     i++)
		if (i == pivots)
			break;
	i += 1 + pivots;
	opaque(i);
	unwinder->entry = maple_word(unwinder, node, i % MAPLE_NODE_WORDS);
	return type != MAPLE_LEAF;
}

/*
 * These structures have all that is wanted in their first cache lines. Where each read is a call,
 * those are copied at once. Should a kernel put a field further back, it is read by itself.
 */
#define HEAD_SIZE (DIRECT_LOADS ? 0 : 128)

static __always_inline void copy_head(struct skid_unwinder *unwinder, const void *object)
{
	if (HEAD_SIZE)
		bpf_probe_read_kernel(unwinder->node, HEAD_SIZE, object);
}

#define from_head(unwinder, pointer, field)                                                 \
	(HEAD_SIZE && bpf_core_field_offset((pointer)->field) + sizeof((pointer)->field) <= \
				 HEAD_SIZE ?                                                \
		 ((typeof(pointer))(unwinder)->node)->field :                               \
		 BPF_CORE_READ(pointer, field))

static __always_inline __u64 inode_changed(struct skid_unwinder *unwinder,
					   struct inode___times *inode)
{
	struct timespec64 time = {};

	if (bpf_core_field_exists(inode->i_ctime_sec)) {
		time.tv_sec = from_head(unwinder, inode, i_ctime_sec);
		time.tv_nsec = from_head(unwinder, inode, i_ctime_nsec) & ~I_CTIME_QUERIED;
	} else if (bpf_core_field_exists(inode->__i_ctime)) {
		bpf_core_read(&time, sizeof(time), &inode->__i_ctime);
	} else if (bpf_core_field_exists(inode->i_ctime)) {
		bpf_core_read(&time, sizeof(time), &inode->i_ctime);
	}
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* The salt keeps a process from making a file whose key is another's. */
static __always_inline void describe_file(struct skid_unwinder *unwinder, struct file *opened,
					  struct skid_file *file)
{
	struct inode *inode = BPF_CORE_READ(opened, f_inode);
	__u64 key;

	trail_add(trail_of(unwinder), (__u64)opened);
	trail_add(trail_of(unwinder), (__u64)inode);
	copy_head(unwinder, inode);
	file->size = from_head(unwinder, inode, i_size);
	file->changed = inode_changed(unwinder, (void *)inode);
	key = cache_hash(settings.salt, (__u64)from_head(unwinder, inode, i_sb));
	key = cache_hash(key, from_head(unwinder, inode, i_ino));
	key = cache_hash(key, file->size);
	file->key = cache_hash(key, file->changed) | 1;
}

/* The head of @vma has been copied. */
static __always_inline void describe_code(struct skid_unwinder *unwinder, struct mm_struct *mm,
					  struct vm_area_struct *vma)
{
	struct file *file = from_head(unwinder, vma, vm_file);
	struct skid_mapping *mapping = &unwinder->found;

	mapping->content = CONTENT_FILE;
	if (file) {
		mapping->offset = from_head(unwinder, vma, vm_pgoff) << settings.page_shift;
		describe_file(unwinder, file, &mapping->file);
	} else if (mapping->start == (__u64)BPF_CORE_READ(mm, context.vdso)) {
		/* A 32-bit process has a vDSO of its own. */
		mapping->file.key = mapping->start >> 32 ? FILE_KEY_VDSO : 0;
	} else if (!BPF_CORE_READ(vma, vm_ops) &&
		   (mapping->start >= BPF_CORE_READ(mm, end_code) ||
		    mapping->start + mapping->size <= BPF_CORE_READ(mm, start_code))) {
		/* Only the agent can tell what else it is: the program's own, moved to huge pages.
		 */
		mapping->content = CONTENT_GENERATED;
	}
}

/* Fills the unwinder's "found", and returns an enum skid_lookup. */
__noinline int find_mapping(__u32 slot, __u64 address)
{
	struct skid_unwinder *unwinder = finder_in(slot);
	struct vm_area_struct___plain *plain;
	struct mm_struct___trees *mm;
	struct vm_area_struct *vma;
	struct skid_mapping *found;

	if (!unwinder)
		return LOOKUP_FAILED;
	mm = (void *)unwinder->mm;
	if (bpf_core_field_exists(mm->mm_rb)) {
		unwinder->entry = rbtree_find(mm, address);
	} else if (bpf_core_field_exists(mm->mm_mt)) {
		unwinder->entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
		for (int level = 0; level < MAPLE_MAX_DEPTH && maple_descend(slot, address);
		     level++)
			continue;
	}
	plain = (void *)in_memory(unwinder->entry);
	vma = (void *)plain;
	if (!vma)
		return LOOKUP_NOTHING;

	found = &unwinder->found;
	trail_add(trail_of(unwinder), (__u64)vma);
	copy_head(unwinder, vma);
	*found = (struct skid_mapping){ .start = from_head(unwinder, vma, vm_start) };
	found->size = from_head(unwinder, vma, vm_end) - found->start;
	if ((void *)from_head(unwinder, vma, vm_mm) != mm ||
	    address - found->start >= found->size || !bpf_core_field_exists(plain->vm_flags))
		return LOOKUP_FAILED;
	if (from_head(unwinder, plain, vm_flags) & VMA_EXECUTABLE)
		describe_code(unwinder, (void *)mm, vma);
	return LOOKUP_FOUND;
}
