// SPDX-License-Identifier: GPL-2.0-only
/* Words whose first letters are their numbers come out as strcmp() would have them. */
#include "profile/sort.h"
#include "unit.h"

static uint64_t letter(const void *word, unsigned int level, const void *nr_letters)
{
	return level < *(const unsigned int *)nr_letters ? ((const char *)word)[level] : 0;
}

/* Only by what the numbers leave open, so it cannot make up for them. */
static int compare_rest(const void *a, const void *b, void *nr_letters)
{
	const char *left = *(const char *const *)a, *right = *(const char *const *)b;
	size_t known = strnlen(left, *(unsigned int *)nr_letters);

	return strcmp(left + known, right + known);
}

static void check(unsigned int nr_words, unsigned int nr_letters)
{
	g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct sort_order order = { nr_letters ? letter : NULL, compare_rest };
	g_autoptr(GRand) random = g_rand_new_with_seed(nr_words);
	g_autofree const void **sorted = NULL;

	while (g_hash_table_size(words) < nr_words) {
		char word[12] = "";

		for (int i = g_rand_int_range(random, 0, sizeof(word)); i-- > 0;)
			word[i] = (char)g_rand_int_range(random, 'a', 'd');
		g_hash_table_add(words, g_strdup(word));
	}
	sorted = sort_table(words, order, &nr_letters);
	for (unsigned int i = 1; i < nr_words; i++)
		assert_true(strcmp(sorted[i - 1], sorted[i]) < 0);
	assert_null(sorted[nr_words]);
}

static void any_share_of_numbers_gives_one_order(void **state)
{
	for (unsigned int nr_letters = 0; nr_letters <= 12; nr_letters += 3)
		for (unsigned int nr_words = 0; nr_words < 5000; nr_words = 2 * nr_words + 1)
			check(nr_words, nr_letters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_share_of_numbers_gives_one_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
