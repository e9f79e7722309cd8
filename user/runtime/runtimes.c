// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/runtimes.h"

#include "runtime/interpreters.h"
#include "runtime/runtime.h"
#include "runtime/weave.h"

struct runtimes {
	const struct attribute *attribute;
	struct interpreters interpreters;
	struct codes codes;
};

/* The end of the batch would be too late for a script that is the first of its kind to run. */
static void examine_by_name(struct runtimes *runtimes, struct mapped_binary *binary)
{
	for (int number = RUNTIME_NONE + 1; number < NR_RUNTIMES && !binary->is_name_judged;
	     number++)
		binary->is_urgent |= runtime_of(number)->is_usual_name(binary->name);
	binary->is_name_judged = true;
	if (binary->is_urgent)
		interpreters_examine(&runtimes->interpreters, binary);
}

static void on_mapped(void *data, uint32_t pid, const struct mapping *mapping)
{
	struct runtimes *runtimes = data;

	examine_by_name(runtimes, mapping->binary);
	interpreters_note_mapping(&runtimes->interpreters, pid, mapping);
}

struct runtimes *runtimes_new(struct attribute *attribute, struct symbolizer *symbolizer)
{
	struct runtimes *runtimes = g_new0(struct runtimes, 1);

	runtimes->attribute = attribute;
	interpreters_init(&runtimes->interpreters, &attribute->processes, symbolizer);
	codes_init(&runtimes->codes);
	attribute->on_mapped = on_mapped;
	attribute->data = runtimes;
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	interpreters_clear(&runtimes->interpreters);
	codes_clear(&runtimes->codes);
	g_free(runtimes);
}

void runtimes_share(struct runtimes *runtimes, struct skid_runtimes *shared)
{
	interpreters_share(&runtimes->interpreters, shared);
	/* /proc was read while the program was being started. */
	pointers_for_each(struct mapped_binary, binary, runtimes->attribute->binaries.all)
		examine_by_name(runtimes, binary);
}

static void look_for_interpreters(struct runtimes *runtimes, const struct counts *counts,
				  const struct batch *batch)
{
	array_for_each(struct mapped_place, place, batch->places)
		if (place->binary)
			interpreters_examine(&runtimes->interpreters, place->binary);
	array_for_each(struct counted_context, context, counts->contexts)
		interpreters_note_context(&runtimes->interpreters, context);
}

void runtimes_add_frames(struct runtimes *runtimes, const struct counts *counts,
			 struct batch *batch, uint64_t horizon)
{
	struct skid_runtimes *shared = runtimes->interpreters.shared;

	look_for_interpreters(runtimes, counts, batch);
	pointers_for_each(const struct skid_code, code, counts->codes)
		codes_add(&runtimes->codes, code);

	for (unsigned int i = 0; i < counts->samples->len; i++) {
		const struct counted_sample *counted =
			&g_array_index(counts->samples, struct counted_sample, i);

		if (counted->runtime_stack)
			weave(batch, &g_array_index(batch->samples, struct batch_sample, i),
			      counted->runtime_stack, &runtimes->codes);
	}
	if (codes_expire(&runtimes->codes, horizon) && shared)
		memset(shared->sent, 0, sizeof(shared->sent));
}
