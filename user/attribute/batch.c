// SPDX-License-Identifier: GPL-2.0-only
#include "attribute/batch.h"

#include "attribute/data.h"
#include "attribute/labels.h"
#include "base/name.h"
#include "unwind_cache.h"

struct builder {
	struct batch *batch;
	const struct attribute *attribute;
	struct owner *owners;			   /* of each context */
	const char *left_out, *incomplete, *guest; /* the names of the marks */
};

static const struct label_set *labels_of(const struct builder *builder, const struct span *seen)
{
	return &g_array_index(builder->batch->label_sets, struct label_set, seen->context);
}

/* The name of generated code depends on the time. */
static bool is_same_place(const struct mapped_place *a, const struct mapped_place *b)
{
	return a->binary == b->binary && a->offset == b->offset && a->function == b->function &&
	       !(a->binary && a->binary->kind == NAMES_JIT);
}

/* Stacks have most of their callers in common. */
uint32_t batch_add_place(struct batch *batch, const struct mapped_place *place)
{
	uint64_t hash =
		cache_hash((uintptr_t)place->binary ^ (uintptr_t)place->function, place->offset);
	uint32_t *recent = &batch->recent[(hash >> 40) % NR_RECENT_PLACES], index = *recent - 1;

	if (!*recent ||
	    !is_same_place(place, &g_array_index(batch->places, struct mapped_place, index))) {
		index = batch->places->len;
		*recent = index + 1;
		g_array_append_vals(batch->places, place, 1);
		binary_use(place->binary);
		if (place->function)
			g_ptr_array_add(batch->names, (void *)name_ref(place->function));
	}
	return index;
}

uint32_t batch_add_frames(struct batch *batch, const uint32_t *numbers, uint32_t nr)
{
	return g_array_append_vals(batch->frames, numbers, nr)->len - nr;
}

/* If a limit leaves it unknown, that is @count drops. */
static uint32_t add_place(const struct builder *builder, const struct span *seen, uint64_t address,
			  uint64_t count)
{
	const struct owner *owner = &builder->owners[seen->context];
	struct mapped_place place = attribute_locate(builder->attribute, owner, seen, address);
	enum skid_drop limit =
		place.binary ? 0 : attribute_why_unknown(builder->attribute, owner, seen, address);

	if (limit)
		builder->batch->drops[limit] += count;
	if (owner->in_guest)
		place.function = builder->guest;
	place.first = seen->first;
	place.last = seen->last;
	return batch_add_place(builder->batch, &place);
}

/*
 * The index of the first caller. A stack starts where the interrupt came, and by then a precise
 * sample's thread may have entered the kernel or left it.
 */
static uint32_t first_caller(const struct counted_stack *stack, uint64_t ip)
{
	bool in_kernel = ip >= KERNEL_HALF;

	if (!stack->nr_frames || (in_kernel && !stack->nr_kernel))
		return 0;
	return !in_kernel && stack->frames[0] >= KERNEL_HALF ? stack->nr_kernel + 1 : 1;
}

/* A frame that stands for no code. Without a @name, it is unknown. */
static uint32_t add_mark(const struct builder *builder, const char *name)
{
	return batch_add_place(builder->batch, &(struct mapped_place){ .function = name });
}

static uint32_t add_caller(const struct builder *builder, const struct counted_sample *counted,
			   uint32_t index)
{
	const struct counted_stack *stack = counted->stack;
	/*
	 * A return address may be the first byte of the next function, so step back into the call.
	 * The first user frame is none: it is where the kernel was entered.
	 */
	uint64_t address = stack->frames[index] - (index != stack->nr_kernel);

	/* A process writes its own stack. Naming its guesses would tell it where the kernel is. */
	if (index >= stack->nr_kernel && address >= KERNEL_HALF)
		return add_mark(builder, stack->end && stack->frames[index] == FRAME_LEFT_OUT ?
						 builder->left_out :
						 NULL);
	return add_place(builder, &counted->seen, address, counted->count);
}

static void add_sample(const struct builder *builder, const struct counted_sample *counted,
		       const char *event)
{
	const struct counted_stack *stack = counted->stack;
	struct batch_sample sample = {
		.event = event,
		.labels = labels_of(builder, &counted->seen),
		.period = counted->period,
		.first = counted->seen.first,
		.last = counted->seen.last,
		.count = counted->count,
		.exact = counted->exact,
	};
	uint32_t frames[MAX_FRAMES + 2];

	frames[sample.depth++] = add_place(builder, &counted->seen, counted->ip, counted->count);
	if (stack) {
		for (uint32_t i = first_caller(stack, counted->ip); i < stack->nr_frames; i++)
			frames[sample.depth++] = add_caller(builder, counted, i);
		/* One that is still pending found no room for its copy. */
		sample.end = stack->end == END_PENDING ? END_NO_ROOM : stack->end;
	}
	if (sample.end > END_TOO_DEEP)
		frames[sample.depth++] = add_mark(builder, builder->incomplete);
	sample.place = batch_add_frames(builder->batch, frames, sample.depth);
	g_array_append_val(builder->batch->samples, sample);
}

static void add_instruction(const struct builder *builder,
			    const struct counted_instruction *counted)
{
	const struct mapped_place variable = attribute_variable(
		builder->attribute, &builder->owners[counted->seen.context], counted);
	const uint32_t frames[] = {
		add_place(builder, &counted->seen, counted->ip, 0), /* its sample counts */
		batch_add_place(builder->batch, &variable),
	};
	struct batch_instruction instruction = {
		.labels = labels_of(builder, &counted->seen),
		.place = batch_add_frames(builder->batch, frames, G_N_ELEMENTS(frames)),
		.facts = counted->facts,
		.region = counted->access.region,
		.cache_line = attribute_line(builder->attribute, counted),
		.cache_line_offset = counted->access.line_offset,
		.tid = counted->access.tid,
	};

	g_array_append_val(builder->batch->instructions, instruction);
}

static void add_branch(const struct builder *builder, const struct counted_branch *counted)
{
	const uint32_t frames[] = {
		add_place(builder, &counted->seen, counted->from, counted->facts.count),
		add_place(builder, &counted->seen, counted->to, counted->facts.count),
	};
	struct batch_branch branch = {
		.labels = labels_of(builder, &counted->seen),
		.place = batch_add_frames(builder->batch, frames, G_N_ELEMENTS(frames)),
		.facts = counted->facts,
	};

	g_array_append_val(builder->batch->branches, branch);
}

struct batch *batch_build(const struct counts *counts, const struct attribute *attribute,
			  const char *const *events)
{
	const struct counted_context *contexts = (const void *)counts->contexts->data;
	g_autofree struct owner *owners = g_new0(struct owner, counts->contexts->len + 1);
	size_t nr_pairs = counts->branches->len + counts->instructions->len;
	struct batch *batch = g_new0(struct batch, 1);
	const struct builder builder = {
		.batch = batch,
		.attribute = attribute,
		.owners = owners,
		.left_out = name_new(MARK_LEFT_OUT),
		.incomplete = name_new("[incomplete]"),
		.guest = name_new("[guest]"),
	};

	batch->samples =
		g_array_sized_new(false, false, sizeof(struct batch_sample), counts->samples->len);
	batch->branches = array_of(struct batch_branch);
	batch->instructions = array_of(struct batch_instruction);
	batch->places = array_of(struct mapped_place);
	batch->frames =
		g_array_sized_new(false, false, sizeof(uint32_t), counts->nr_frames + 2 * nr_pairs);
	batch->label_sets = array_of(struct label_set);
	batch->epoch = attribute->recorded ? 0 : g_get_real_time() * NS_PER_US - now_ns();
	batch->names = g_ptr_array_new_with_free_func(name_destroy);
	g_ptr_array_add(batch->names, (void *)builder.left_out);
	g_ptr_array_add(batch->names, (void *)builder.incomplete);
	g_ptr_array_add(batch->names, (void *)builder.guest);
	memcpy(batch->drops, counts->drops, sizeof(batch->drops));

	for (unsigned int i = 0; i < counts->contexts->len; i++) {
		struct label_set labels = attribute_labels(attribute, counts, &contexts[i].key);

		owners[i] = attribute_owner(attribute, &contexts[i]);
		g_array_append_val(batch->label_sets, labels);
		g_ptr_array_add(batch->names, (void *)name_ref(events[contexts[i].key.event]));
	}
	array_for_each(struct counted_sample, sample, counts->samples)
		add_sample(&builder, sample, events[contexts[sample->seen.context].key.event]);
	array_for_each(struct counted_branch, branch, counts->branches)
		add_branch(&builder, branch);
	array_for_each(struct counted_instruction, instruction, counts->instructions)
		add_instruction(&builder, instruction);
	return batch;
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	array_for_each(struct mapped_place, place, batch->places)
		binary_release(place->binary);
	array_for_each(struct label_set, labels, batch->label_sets)
		label_set_clear(labels);
	g_array_unref(batch->label_sets);
	g_array_unref(batch->samples);
	g_array_unref(batch->branches);
	g_array_unref(batch->instructions);
	g_array_unref(batch->places);
	g_array_unref(batch->frames);
	g_ptr_array_unref(batch->names);
	g_free(batch);
}
