// SPDX-License-Identifier: GPL-2.0-only
/*
 * Demangling every symbol of a large library would take seconds. But a mangled name comes ahead of
 * its parameters, so overloads are neighbours in sorted order, and two for each of the few will do.
 */
#include "symbols/overloads.h"

#include "symbols/cache.h"

#define MAX_SEARCHED (512 * MIB)
#define READ_SIZE    (2 * MAX_SYMBOL_LENGTH)

/* A large library is asked about in every batch, so where its stems are is kept. */
#define LARGE_STRINGS	MIB
#define STRETCH_SYMBOLS 13
#define MAX_STRETCHES	65536

/* C++ symbols that follow each other in the strings. */
struct stretch {
	uint32_t start;
	uint16_t nr;
	uint16_t stems[STRETCH_SYMBOLS];
};

/* "17h", 16 digits and "E", with which Rust ends what looks like a C++ symbol. */
#define RUST_HASH_LENGTH 20

struct wanted {
	const char *symbol;
	char *before, *after; /* its neighbours so far, or NULL */
};

#define NR_STEMS 65521

struct overloads {
	GArray *wanted;	      /* in order, without repeats */
	bool stems[NR_STEMS]; /* theirs */
	char *piece;	      /* of the strings */
};

static bool is_cxx(const char *symbol)
{
	size_t length;

	if (!symbol || !g_str_has_prefix(symbol, "_Z"))
		return false;
	length = strlen(symbol);
	return length < RUST_HASH_LENGTH ||
	       !g_str_has_prefix(symbol + length - RUST_HASH_LENGTH, "17h");
}

/* Past "_Z", and the marks of a static function or of a method's const and reference qualifiers. */
static const char *name_in(const char *symbol)
{
	symbol += 2;
	if (*symbol != 'N')
		return symbol + (*symbol == 'L');
	do
		symbol++;
	while (*symbol == 'K' || *symbol == 'V' || *symbol == 'R' || *symbol == 'O');
	return symbol;
}

/*
 * A hash of the plain identifiers with which a name starts, and which its overloads share. It takes
 * only their lengths and ends, since it is made for every symbol of the file.
 */
static unsigned int stem_of(const char *symbol, const char *end)
{
	const char *at = name_in(symbol);
	unsigned int hash = 0;

	if (at[0] == 'S' && at[1] == 't')
		at += 2;
	do {
		size_t length = 0;

		for (; *at >= '0' && *at <= '9'; at++)
			length = length * 10 + (*at - '0');
		if (!length || length > (size_t)(end - at))
			break;
		hash = (hash * 31UL + length) * 1021 + at[0] * 37UL + at[length - 1];
		at += length;
	} while (symbol[2] == 'N');
	return hash % NR_STEMS;
}

/* A suffix does not count. Templates go last, or they would come between a name's parameters. */
static int weight(char c)
{
	return c == '.' || c == '@' ? 0 : c == 'I' ? UCHAR_MAX + 1 : (unsigned char)c;
}

static int compare_text(const char *a, const char *b)
{
	for (; *a == *b && weight(*a); b++)
		a++;
	return weight(*a) - weight(*b);
}

static int compare_symbols(const char *a, const char *b)
{
	return compare_text(name_in(a), name_in(b)) ?: compare_text(a, b);
}

static int compare_wanted(const void *a, const void *b)
{
	return compare_symbols(((const struct wanted *)a)->symbol,
			       ((const struct wanted *)b)->symbol);
}

static void offer(char **neighbour, const char *symbol, int side)
{
	if (*neighbour && side * compare_symbols(symbol, *neighbour) >= 0)
		return;
	g_free(*neighbour);
	*neighbour = g_strdup(symbol);
}

static void consider(struct overloads *overloads, const char *symbol)
{
	struct wanted *wanted = (void *)overloads->wanted->data;
	size_t low = 0, high = overloads->wanted->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare_symbols(symbol, wanted[middle].symbol);

		if (order == 0)
			return;
		if (order > 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0)
		offer(&wanted[low - 1].after, symbol, 1);
	if (low < overloads->wanted->len)
		offer(&wanted[low].before, symbol, -1);
}

struct overloads *overloads_new(const GPtrArray *symbols)
{
	struct overloads *overloads = g_new0(struct overloads, 1);
	GArray *array = overloads->wanted = array_of(struct wanted);
	struct wanted *wanted;
	unsigned int nr = 0;

	for (unsigned int i = 0; i < symbols->len; i++)
		if (is_cxx(symbols->pdata[i]))
			g_array_append_vals(array, &(struct wanted){ symbols->pdata[i] }, 1);
	g_array_sort(array, compare_wanted);
	wanted = (void *)array->data;
	for (unsigned int i = 0; i < array->len; i++)
		if (!nr || compare_wanted(&wanted[nr - 1], &wanted[i]) != 0)
			wanted[nr++] = wanted[i];
	g_array_set_size(array, nr);

	for (unsigned int i = 0; i < nr; i++)
		overloads->stems[stem_of(wanted[i].symbol, strchr(wanted[i].symbol, '\0'))] = true;
	for (unsigned int i = 1; i < nr; i++) {
		wanted[i - 1].after = g_strdup(wanted[i].symbol);
		wanted[i].before = g_strdup(wanted[i - 1].symbol);
	}
	return overloads;
}

void overloads_free(struct overloads *overloads)
{
	if (!overloads)
		return;
	array_for_each(struct wanted, wanted, overloads->wanted) {
		g_free(wanted->before);
		g_free(wanted->after);
	}
	g_array_unref(overloads->wanted);
	g_free(overloads->piece);
	g_free(overloads);
}

/* Where the stretches of a large table are kept; else NULL. */
static struct cached *cache_of(const struct symbol_table *table)
{
	if (table->strings.sh_size < LARGE_STRINGS || table->file->memory)
		return NULL;
	return cache_get_current(table->symbols.sh_type == SHT_DYNSYM ? "dynamic stems" : "stems",
				 table->file->fd);
}

static void keep(GArray *stretches, uint64_t at, uint16_t stem)
{
	struct stretch *last =
		stretches->len ? &g_array_index(stretches, struct stretch, stretches->len - 1) :
				 NULL;

	if (last && last->nr < STRETCH_SYMBOLS)
		last->stems[last->nr++] = stem;
	else if (stretches->len < MAX_STRETCHES)
		g_array_append_vals(stretches, &(struct stretch){ at, 1, { stem } }, 1);
}

/* Goes through the strings from @at up to @stop, and adds them to the @stretches, if any. */
static void search(struct overloads *overloads, const struct symbol_table *table, uint64_t at,
		   uint64_t stop, GArray *stretches)
{
	char *piece = overloads->piece;
	size_t size, used;

	for (; at < stop && (size = elf_read_section(table->file, &table->strings, at, piece,
						     MIN(READ_SIZE, stop - at)));
	     at += used ?: size) {
		const char *end;

		for (used = 0; (end = memchr(piece + used, '\0', size - used));
		     used = end + 1 - piece) {
			uint16_t stem;

			if (piece[used] != '_' || piece[used + 1] != 'Z')
				continue;
			stem = stem_of(piece + used, end);
			if (stretches)
				keep(stretches, at + used, stem);
			if (overloads->stems[stem])
				consider(overloads, piece + used);
		}
	}
}

static bool is_wanted(const struct overloads *overloads, const struct stretch *stretch)
{
	bool any = false;

	for (size_t i = 0; i < STRETCH_SYMBOLS; i++)
		any |= overloads->stems[stretch->stems[i]];
	return any;
}

/* The last one goes on to the end of the table, so it may have more than its stems tell. */
static void search_again(struct overloads *overloads, const struct symbol_table *table,
			 const GArray *stretches)
{
	const struct stretch *all = (const void *)stretches->data;

	for (size_t i = 0; i < stretches->len; i++) {
		if (i + 1 == stretches->len)
			search(overloads, table, all[i].start, MAX_SEARCHED, NULL);
		else if (is_wanted(overloads, &all[i]))
			search(overloads, table, all[i].start, all[i + 1].start, NULL);
	}
}

/* It reads the strings rather than the symbols, whose order in .dynsym would scatter the reads. */
void overloads_search(struct overloads *overloads, const struct symbol_table *table)
{
	struct cached *cached;
	GArray *stretches;

	if (!overloads->wanted->len || !table->file)
		return;
	overloads->piece = overloads->piece ?: g_malloc(READ_SIZE);
	cached = cache_of(table);
	if (cached && cached->value) {
		search_again(overloads, table, cached->value);
		return;
	}
	stretches = cached ? array_of(struct stretch) : NULL;
	search(overloads, table, 0, MAX_SEARCHED, stretches);
	if (!cached)
		return;
	cached->value = stretches;
	cached->destroy = (GDestroyNotify)g_array_unref;
	cached->size = stretches->len * sizeof(struct stretch);
}

static bool spelt_alike(const char *a, const char *b, bool with_parameters)
{
	g_autofree char *one = symbol_spell(a, with_parameters);
	g_autofree char *other = symbol_spell(b, with_parameters);
	size_t length = strcspn(one, "@");

	return length == strcspn(other, "@") && strncmp(one, other, length) == 0;
}

/* A constructor has several symbols, and is one function all the same. */
static bool is_overload(const char *symbol, const char *other)
{
	return other && spelt_alike(symbol, other, false) && !spelt_alike(symbol, other, true);
}

bool overloads_has(const struct overloads *overloads, const char *symbol)
{
	const struct wanted *wanted = NULL;

	if (is_cxx(symbol) && overloads->wanted->len)
		wanted = bsearch(&(struct wanted){ symbol }, overloads->wanted->data,
				 overloads->wanted->len, sizeof(*wanted), compare_wanted);
	return wanted &&
	       (is_overload(symbol, wanted->before) || is_overload(symbol, wanted->after));
}
