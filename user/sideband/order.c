// SPDX-License-Identifier: GPL-2.0-only
#include "sideband/order.h"

struct queued {
	uint64_t time;
	size_t at; /* in the records */
};

static int queued_compare(const void *left, const void *right)
{
	const struct queued *a = left, *b = right;

	return compare_numbers(a->time, b->time) ?: compare_numbers(a->at, b->at);
}

void order_init(struct order *order)
{
	*order = (struct order){ array_of(struct queued), g_byte_array_new() };
}

void order_clear(struct order *order)
{
	g_clear_pointer(&order->queue, g_array_unref);
	g_clear_pointer(&order->records, g_byte_array_unref);
}

void order_push(struct order *order, const struct perf_event_header *record, uint64_t time)
{
	const struct queued item = { time, order->records->len };
	const size_t word = sizeof(uint64_t);

	g_array_append_val(order->queue, item);
	g_byte_array_set_size(order->records, item.at + (record->size + word - 1) / word * word);
	memcpy(order->records->data + item.at, record, record->size);
	order->is_sorted = false;
	order->newest = MAX(order->newest, time);
	order->bytes += sizeof(item) + record->size;
}

static const struct perf_event_header *record_of(const struct order *order,
						 const struct queued *item)
{
	return (const void *)(order->records->data + item->at);
}

static void sort(struct order *order)
{
	if (!order->is_sorted)
		g_array_sort(order->queue, queued_compare);
	order->is_sorted = true;
}

void order_filter(struct order *order, uint64_t time,
		  bool (*keep)(void *data, const struct perf_event_header *record, uint64_t time),
		  void *data)
{
	struct queued *items = (void *)order->queue->data;
	size_t first_kept = order->queue->len;

	sort(order);
	for (size_t i = order->queue->len; i-- > 0;) {
		const struct perf_event_header *record = record_of(order, &items[i]);

		if (items[i].time > time || keep(data, record, items[i].time))
			items[--first_kept] = items[i];
		else
			order->bytes -= sizeof(*items) + record->size;
	}
	if (first_kept)
		g_array_remove_range(order->queue, 0, first_kept);
}

/* Those that stay are few, so they move to new arrays, which have room for as many again. */
int order_flush(struct order *order, uint64_t time, order_handler handler, void *data)
{
	struct order old = *order;
	int r = 0;

	if (!old.queue->len)
		return 0;
	*order = (struct order){
		g_array_sized_new(false, false, sizeof(struct queued), old.queue->len),
		g_byte_array_sized_new(old.records->len),
		old.newest,
	};
	sort(&old);
	array_for_each(struct queued, item, old.queue) {
		if (item->time > time || r < 0)
			order_push(order, record_of(&old, item), item->time);
		else
			r = handler(data, record_of(&old, item), item->time);
	}
	order_clear(&old);
	return r;
}
