// SPDX-License-Identifier: GPL-2.0-only
#include "tiny.h"

#include <ctype.h>
#include <err.h>
#include <string.h>

static const char *const spellings[] = { "==", "!=",  "<=", ">=",   "and",   "or",
					 "fn", "let", "if", "else", "while", "return" };

static int find_spelling(const char *text, size_t length)
{
	for (size_t i = 0; i < sizeof(spellings) / sizeof(*spellings); i++)
		if (strncmp(spellings[i], text, length) == 0 && !spellings[i][length])
			return T_EQUAL + i;
	return 0;
}

static void skip_blanks(struct lexer *lexer)
{
	for (;; lexer->at++) {
		if (*lexer->at == '#')
			lexer->at += strcspn(lexer->at, "\n");
		if (!isspace((unsigned char)*lexer->at))
			return;
		lexer->line += *lexer->at == '\n';
	}
}

static void take_text(struct lexer *lexer, const char *start)
{
	lexer->value = intern(start, lexer->at - start);
	lexer->value.object->pinned = true;
}

static int scan(struct lexer *lexer)
{
	const char *start = lexer->at;
	unsigned char first = *start;

	if (!first)
		return T_END;
	if (isdigit(first)) {
		for (lexer->value = integer(0); isdigit((unsigned char)*lexer->at); lexer->at++)
			lexer->value.integer = lexer->value.integer * 10 + *lexer->at - '0';
		return T_LITERAL;
	}
	if (isalpha(first)) {
		while (isalnum((unsigned char)*lexer->at) || *lexer->at == '_')
			lexer->at++;
		take_text(lexer, start);
		return find_spelling(start, lexer->at - start) ?: T_NAME;
	}
	if (first == '"') {
		lexer->at = strchr(start + 1, '"');
		if (!lexer->at)
			errx(1, "line %d: the string has no end", lexer->line);
		take_text(lexer, start + 1);
		lexer->at++;
		return T_LITERAL;
	}
	if (start[1] == '=' && find_spelling(start, 2)) {
		lexer->at += 2;
		return find_spelling(start, 2);
	}
	return *lexer->at++;
}

void advance(struct lexer *lexer)
{
	skip_blanks(lexer);
	lexer->token = scan(lexer);
}
