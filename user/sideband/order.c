// SPDX-License-Identifier: GPL-2.0-only
#include "sideband/order.h"

struct queued {
	uint64_t time;
	uint64_t sequence;
	struct perf_event_header *record;
};

static void queued_clear(void *data)
{
	g_free(((struct queued *)data)->record);
}

static int queued_compare(const void *left, const void *right)
{
	const struct queued *a = left, *b = right;

	return compare_numbers(a->time, b->time) ?: compare_numbers(a->sequence, b->sequence);
}

void order_init(struct order *order)
{
	*order = (struct order){ .queue = array_of(struct queued) };
	g_array_set_clear_func(order->queue, queued_clear);
}

void order_clear(struct order *order)
{
	g_clear_pointer(&order->queue, g_array_unref);
}

void order_push(struct order *order, const struct perf_event_header *record, uint64_t time)
{
	struct queued item = { time, order->sequence++, g_memdup2(record, record->size) };

	g_array_append_val(order->queue, item);
	order->newest = MAX(order->newest, time);
	order->bytes += sizeof(item) + record->size;
}

int order_flush(struct order *order, uint64_t time, order_handler handler, void *data)
{
	unsigned int done = 0;
	int r = 0;

	g_array_sort(order->queue, queued_compare);
	array_for_each(struct queued, item, order->queue) {
		if (item->time > time || r < 0)
			break;
		r = handler(data, item->record, item->time);
		order->bytes -= sizeof(*item) + item->record->size;
		done++;
	}
	g_array_remove_range(order->queue, 0, done);
	return r;
}
