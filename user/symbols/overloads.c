// SPDX-License-Identifier: GPL-2.0-only
/*
 * Demangling every symbol of a large library would take seconds. But a mangled name comes ahead of
 * its parameters, so overloads are neighbours in sorted order, and two for each of the few will do.
 */
#include "symbols/overloads.h"

#include "symbols/cache.h"

#define MAX_SEARCHED (512 * MIB)
#define READ_SIZE    (2 * MAX_SYMBOL_LENGTH)

/* A large library is asked about in every batch, so the stems of so many symbols are kept. */
#define LARGE_STRINGS  MIB
#define MAX_KEPT_STEMS MIB

/* "17h", 16 digits and "E", with which Rust ends what looks like a C++ symbol. */
#define RUST_HASH_LENGTH 20

struct wanted {
	const char *symbol;
	char *before, *after; /* its neighbours so far, or NULL */
};

#define NR_STEMS 16384

struct overloads {
	GArray *wanted;	      /* in order, without repeats */
	bool stems[NR_STEMS]; /* theirs */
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
	g_free(overloads);
}

/* uint16_t, for the C++ symbols in the order of their strings; or NULL. */
static GArray *kept_stems(const struct symbol_table *table)
{
	struct cached *cached;

	if (table->strings.sh_size < LARGE_STRINGS || table->file->memory)
		return NULL;
	cached = cache_get_current(table->symbols.sh_type == SHT_DYNSYM ? "dynamic stems" : "stems",
				   table->file->fd);
	if (!cached->value) {
		cached->value = array_of(uint16_t);
		cached->destroy = (GDestroyNotify)g_array_unref;
		cached->size = sizeof(uint16_t) * MIN(table->strings.sh_size / 3, MAX_KEPT_STEMS);
	}
	return cached->value;
}

static uint16_t stem_at(GArray *kept, size_t index, const char *symbol, const char *end)
{
	uint16_t stem;

	if (kept && index < kept->len)
		return g_array_index(kept, uint16_t, index);
	stem = stem_of(symbol, end);
	if (kept && index < MAX_KEPT_STEMS)
		g_array_append_val(kept, stem);
	return stem;
}

/* It reads the strings rather than the symbols, whose order in .dynsym would scatter the reads. */
void overloads_search(struct overloads *overloads, const struct symbol_table *table)
{
	g_autofree char *piece = NULL;
	size_t size, used, index = 0;
	GArray *kept;

	if (!overloads->wanted->len || !table->file)
		return;
	kept = kept_stems(table);
	piece = g_malloc(READ_SIZE);
	for (uint64_t at = 0;
	     at < MAX_SEARCHED &&
	     (size = elf_read_section(table->file, &table->strings, at, piece, READ_SIZE));
	     at += used ?: size) {
		const char *end;

		for (used = 0; (end = memchr(piece + used, '\0', size - used));
		     used = end + 1 - piece)
			if (piece[used] == '_' && piece[used + 1] == 'Z' &&
			    overloads->stems[stem_at(kept, index++, piece + used, end)])
				consider(overloads, piece + used);
	}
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
