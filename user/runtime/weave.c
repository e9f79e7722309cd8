// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/weave.h"

#include "base/name.h"

/* The loop may be this many calls deep in its own business before or after it has a frame. */
#define MAX_PROLOGUE_DEPTH 2

/* Of both kinds, with the sampled place and the marks. */
#define MAX_DEPTH (MAX_FRAMES + MAX_RUNTIME_FRAMES + 3)

struct weaver {
	struct batch *batch;
	const struct codes *codes;
	uint32_t count; /* of samples */
	const struct skid_runtime_frame *next, *end;
	uint32_t nr_groups; /* that are left; a group is what one call of the loop runs */
	bool is_whole;
	uint32_t *frames; /* numbers of places */
	uint32_t depth;
};

static bool is_loop(const struct mapped_place *place)
{
	const struct elf_runtime *runtime = place->binary ? place->binary->runtime : NULL;

	for (size_t i = 0; runtime && i < MAX_LOOP_PARTS; i++)
		if (runtime->loop[i].start <= place->offset && place->offset < runtime->loop[i].end)
			return true;
	return false;
}

static bool is_mark(const struct mapped_place *place)
{
	return !place->binary && place->function;
}

static bool is_kernel(const struct mapped_place *place)
{
	return place->binary &&
	       (place->binary->kind == NAMES_KERNEL || place->binary->kind == NAMES_MODULE ||
		place->binary->kind == NAMES_FUNCTION);
}

static void add_interpreted(struct weaver *weaver, struct mapped_place place)
{
	if (!place.function)
		weaver->batch->drops[DROP_NAME_CODE_LOST] += weaver->count;
	weaver->frames[weaver->depth++] = batch_add_place(weaver->batch, &place);
}

static void add_group(struct weaver *weaver)
{
	struct mapped_place place;
	bool was_entry = false;

	for (; weaver->next < weaver->end && !was_entry; weaver->next++) {
		was_entry = weaver->next->flags & FRAME_IS_ENTRY;
		if (codes_locate(weaver->codes, weaver->next, &place))
			add_interpreted(weaver, place);
	}
	if (!--weaver->nr_groups && !weaver->is_whole) {
		const char *mark = name_new(MARK_LEFT_OUT);

		add_interpreted(weaver, (struct mapped_place){ .function = mark });
		name_unref(mark);
	}
}

static void add_groups_but(struct weaver *weaver, uint32_t nr_left)
{
	while (weaver->nr_groups > nr_left)
		add_group(weaver);
}

static uint32_t count_groups(const struct skid_runtime_stack *stack)
{
	uint32_t nr = 0;

	for (uint32_t i = 0; i < stack->nr_frames; i++)
		nr += i + 1 == stack->nr_frames || (stack->frames[i].flags & FRAME_IS_ENTRY);
	return nr;
}

static uint32_t count_loops(const struct batch *batch, const struct batch_sample *sample)
{
	uint32_t nr = 0;

	for (uint32_t i = 0; i < sample->depth; i++)
		nr += is_loop(batch_place(batch, sample->place + i));
	return nr;
}

void weave(struct batch *batch, struct batch_sample *sample, const struct skid_runtime_stack *stack,
	   const struct codes *codes)
{
	uint32_t frames[MAX_DEPTH];
	struct weaver weaver = { batch,
				 codes,
				 sample->count,
				 stack->frames,
				 stack->frames + stack->nr_frames,
				 count_groups(stack),
				 stack->is_whole,
				 frames };
	uint32_t nr_loops = count_loops(batch, sample), user_depth = 0;
	bool may_be_entering = stack->is_whole && nr_loops == weaver.nr_groups + 1;

	for (uint32_t i = 0; i < sample->depth; i++) {
		const struct mapped_place native = *batch_place(batch, sample->place + i);
		uint32_t number = batch_place_number(batch, sample->place + i);

		if (is_loop(&native)) {
			if (weaver.nr_groups &&
			    !(may_be_entering && user_depth <= MAX_PROLOGUE_DEPTH))
				add_group(&weaver);
			may_be_entering = false;
			nr_loops--;
		} else if (is_mark(&native)) {
			/* Past a gap, the calls of the loop are those of the outermost groups. */
			add_groups_but(&weaver, stack->is_whole ? nr_loops : 0);
		}
		user_depth += !is_kernel(&native);
		frames[weaver.depth++] = number;
	}
	add_groups_but(&weaver, 0);
	sample->place = batch_add_frames(batch, frames, weaver.depth);
	sample->depth = weaver.depth;
}
