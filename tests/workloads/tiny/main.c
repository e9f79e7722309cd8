// SPDX-License-Identifier: GPL-2.0-only
/* tiny SCRIPT ROUNDS: runs a script, in which the variable "rounds" has that value. */
#include "tiny.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static struct value print(const struct value *arguments)
{
	if (arguments->type == STRING)
		puts(arguments->string->text);
	else if (arguments->type == INTEGER)
		printf("%ld\n", arguments->integer);
	else
		errx(1, "only numbers and strings can be printed");
	return *arguments;
}

static struct value length(const struct value *arguments)
{
	if (arguments->type < STRING)
		errx(1, "only strings and tables have a length");
	return integer(arguments->type == TABLE ? arguments->table->count :
						  arguments->string->length);
}

static struct value below(const struct value *arguments)
{
	static unsigned long state = 1;

	if (arguments->type != INTEGER || arguments->integer <= 0)
		errx(1, "the bound must be a positive number");
	state = state * 6364136223846793005 + 1442695040888963407;
	return integer((state >> 33) % arguments->integer);
}

static const struct builtin builtins[] = {
	{ "print", 1, print },
	{ "length", 1, length },
	{ "below", 1, below },
};

int main(int argc, char **argv)
{
	char *source = NULL;
	size_t size;
	FILE *file;

	if (argc != 3)
		errx(2, "usage: tiny SCRIPT ROUNDS");
	file = fopen(argv[1], "r");
	if (!file || getdelim(&source, &size, '\0', file) < 0)
		err(1, "%s", argv[1]);

	for (size_t i = 0; i < sizeof(builtins) / sizeof(*builtins); i++)
		define(builtins[i].name, (struct value){ BUILTIN, .builtin = &builtins[i] });
	define("rounds", integer(atol(argv[2])));
	execute(compile(source));
	return 0;
}
