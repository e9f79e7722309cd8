// SPDX-License-Identifier: GPL-2.0-only
/* The lists of events in debugfs: a line of name=value words for each. */
#include "testpmu.h"

#include <linux/debugfs.h>
#include <linux/seq_buf.h>
#include <linux/slab.h>

struct tracked {
	struct list_head node;
	struct perf_event *event;
};

static DEFINE_MUTEX(lock);
static LIST_HEAD(open_events);

/* Later events are left out once one is full. */
static char refusal_text[SZ_64K], accepted_text[SZ_64K];
static struct seq_buf refusals = { .buffer = refusal_text, .size = sizeof(refusal_text) };
static struct seq_buf accepted = { .buffer = accepted_text, .size = sizeof(accepted_text) };

static void describe(struct seq_buf *out, const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	seq_buf_printf(out, "pmu=%s cpu=%d type=%u config=%#llx config1=%#llx config2=%#llx",
		       event->pmu->name, event->cpu, attr->type, attr->config, attr->config1,
		       attr->config2);
	seq_buf_printf(out, " freq=%d period=%llu precise_ip=%d", (int)attr->freq,
		       attr->sample_period, (int)attr->precise_ip);
	seq_buf_printf(out, " sample_type=%#llx branch_sample_type=%#llx", attr->sample_type,
		       attr->branch_sample_type);
	seq_buf_printf(out, " exclude_user=%d exclude_kernel=%d exclude_guest=%d",
		       (int)attr->exclude_user, (int)attr->exclude_kernel,
		       (int)attr->exclude_guest);
}

int testpmu_refuse(const struct perf_event *event, int error, const char *function)
{
	guard(mutex)(&lock);
	describe(&refusals, event);
	seq_buf_printf(&refusals, " errno=%d rule=%s\n", -error, function);
	return error;
}

static void untrack(struct perf_event *event)
{
	struct tracked *tracked = event->pmu_private;

	guard(mutex)(&lock);
	list_del(&tracked->node);
	kfree(tracked);
}

int testpmu_track(struct perf_event *event)
{
	struct tracked *tracked = kzalloc(sizeof(*tracked), GFP_KERNEL);

	if (!tracked)
		return -ENOMEM;
	tracked->event = event;
	event->pmu_private = tracked;
	event->destroy = untrack;

	guard(mutex)(&lock);
	list_add_tail(&tracked->node, &open_events);
	describe(&accepted, event);
	seq_buf_putc(&accepted, '\n');
	return 0;
}

/* A leader outlives this: its siblings are detached before it takes the lock to go. */
static int events_show(struct seq_file *file, void *unused)
{
	struct tracked *tracked;

	guard(mutex)(&lock);
	list_for_each_entry(tracked, &open_events, node)
	{
		const struct perf_event *event = tracked->event;
		DECLARE_SEQ_BUF(line, 400);

		describe(&line, event);
		seq_printf(file, "%s id=%llu leader=%llu running=%d program=%d\n",
			   seq_buf_str(&line), event->id, READ_ONCE(event->group_leader)->id,
			   event->state == PERF_EVENT_STATE_ACTIVE, !!event->prog);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(events);

static int history_show(struct seq_file *file, void *unused)
{
	struct seq_buf *history = file->private;

	guard(mutex)(&lock);
	seq_write(file, history->buffer, seq_buf_used(history));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(history);

void __init testpmu_report_init(struct dentry *directory)
{
	debugfs_create_file("events", 0400, directory, NULL, &events_fops);
	debugfs_create_file("refusals", 0400, directory, &refusals, &history_fops);
	debugfs_create_file("accepted", 0400, directory, &accepted, &history_fops);
}
