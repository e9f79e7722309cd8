/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A small scripting language, as a program to optimise: a lexer, a one-pass compiler, a stack
 * machine, interned strings, hash tables and a mark-and-sweep collector.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum type {
	NIL,
	INTEGER,
	FUNCTION,
	BUILTIN,
	STRING,
	TABLE
};

struct value {
	enum type type;
	union {
		long integer;
		struct function *function;
		const struct builtin *builtin;
		struct object *object;
		struct string *string;
		struct table *table;
	};
};

struct object {
	struct object *next;
	enum type type;
	bool marked, pinned;
};

struct string {
	struct object object;
	struct string *same_bucket;
	uint32_t hash, length;
	char text[];
};

struct entry {
	struct value key, value;
};

struct table {
	struct object object;
	uint32_t count, capacity;
	struct entry *entries;
};

struct builtin {
	const char *name;
	int arity;
	struct value (*call)(const struct value *arguments);
};

/* clang-format off */
enum operation {
	PUSH, POP, GET_LOCAL, SET_LOCAL, GET_GLOBAL, SET_GLOBAL, NEW_TABLE, GET_INDEX, SET_INDEX,
	ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST,
	NEGATE, NOT, JUMP, JUMP_UNLESS, AND, OR, CALL, RETURN,
};
/* clang-format on */

struct instruction {
	enum operation operation;
	int operand;
};

#define MAX_CODE      2048
#define MAX_CONSTANTS 512

struct function {
	int arity, locals, length, nr_constants;
	struct instruction code[MAX_CODE];
	struct value constants[MAX_CONSTANTS];
};

static inline struct value integer(long number)
{
	return (struct value){ INTEGER, .integer = number };
}

/* lex.c. A token of one character is that character. */

/* clang-format off */
enum {
	T_END = 256, T_NAME, T_LITERAL, T_EQUAL, T_UNEQUAL, T_AT_MOST, T_AT_LEAST,
	T_AND, T_OR, T_FN, T_LET, T_IF, T_ELSE, T_WHILE, T_RETURN,
};
/* clang-format on */

struct lexer {
	const char *at;
	int line;
	int token;
	struct value value; /* of a name or a literal */
};

void advance(struct lexer *lexer);

/* compile.c */

struct function *compile(const char *source);

/* heap.c */

struct value intern(const char *text, size_t length);
struct value table_new(void);
struct value table_get(const struct table *table, struct value key);
void table_set(struct table *table, struct value key, struct value value);
bool collection_is_due(void);
void collect(const struct value *roots, const struct value *end);

/* machine.c */

void define(const char *name, struct value value);
void execute(struct function *script);
