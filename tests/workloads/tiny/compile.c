// SPDX-License-Identifier: GPL-2.0-only
#include "tiny.h"

#include <err.h>
#include <stdlib.h>

#define MAX_LOCALS 32
#define UNARY	   6

static const struct binary {
	int token, precedence;
	enum operation operation;
} binaries[] = {
	{ T_OR, 1, OR },
	{ T_AND, 2, AND },
	{ T_EQUAL, 3, EQUAL },
	{ T_UNEQUAL, 3, UNEQUAL },
	{ '<', 3, LESS },
	{ T_AT_MOST, 3, AT_MOST },
	{ '>', 3, GREATER },
	{ '+', 4, ADD },
	{ T_AT_LEAST, 3, AT_LEAST },
	{ '-', 4, SUBTRACT },
	{ '*', 5, MULTIPLY },
	{ '/', 5, DIVIDE },
	{ '%', 5, REMAINDER },
	{},
};

static struct lexer lexer;
static struct scope {
	struct function *function;
	const struct string *locals[MAX_LOCALS];
} scope;

static bool accept(int token)
{
	if (lexer.token != token)
		return false;
	advance(&lexer);
	return true;
}

static struct value expect(int token)
{
	struct value value = lexer.value;

	if (!accept(token))
		errx(1, "line %d: syntax error", lexer.line);
	return value;
}

static int emit(enum operation operation, int operand)
{
	if (scope.function->length == MAX_CODE)
		errx(1, "line %d: the function is too long", lexer.line);
	scope.function->code[scope.function->length] = (struct instruction){ operation, operand };
	return scope.function->length++;
}

static void land(int jump)
{
	scope.function->code[jump].operand = scope.function->length;
}

static int constant(struct value value)
{
	if (scope.function->nr_constants == MAX_CONSTANTS)
		errx(1, "line %d: too many constants", lexer.line);
	scope.function->constants[scope.function->nr_constants] = value;
	return scope.function->nr_constants++;
}

static int declare(struct value name)
{
	if (scope.function->locals == MAX_LOCALS)
		errx(1, "line %d: too many variables", lexer.line);
	scope.locals[scope.function->locals] = name.string;
	return scope.function->locals++;
}

static void expression(int precedence);

static void variable(struct value name)
{
	int slot = scope.function->locals - 1;
	bool assigns = accept('=');

	while (slot >= 0 && scope.locals[slot] != name.string)
		slot--;
	if (assigns)
		expression(0);
	if (slot >= 0)
		emit(assigns ? SET_LOCAL : GET_LOCAL, slot);
	else
		emit(assigns ? SET_GLOBAL : GET_GLOBAL, constant(name));
}

static bool suffix(void)
{
	int count = 0;

	if (accept('(')) {
		for (; !accept(')'); count++) {
			if (count)
				expect(',');
			expression(0);
		}
		emit(CALL, count);
		return true;
	}
	if (accept('.')) {
		emit(PUSH, constant(expect(T_NAME)));
	} else if (accept('[')) {
		expression(0);
		expect(']');
	} else {
		return false;
	}
	if (accept('=')) {
		expression(0);
		emit(SET_INDEX, 0);
	} else {
		emit(GET_INDEX, 0);
	}
	return true;
}

static void operand(void)
{
	int token = lexer.token;

	if (accept('-') || accept('!')) {
		expression(UNARY);
		emit(token == '-' ? NEGATE : NOT, 0);
	} else if (accept('(')) {
		expression(0);
		expect(')');
	} else if (accept('{')) {
		expect('}');
		emit(NEW_TABLE, 0);
	} else if (token == T_NAME) {
		variable(expect(T_NAME));
	} else {
		emit(PUSH, constant(expect(T_LITERAL)));
	}
	while (suffix())
		;
}

static void expression(int precedence)
{
	operand();
	for (;;) {
		const struct binary *binary = binaries;
		int jump = -1;

		while (binary->token && binary->token != lexer.token)
			binary++;
		if (binary->precedence <= precedence)
			return;
		advance(&lexer);
		if (binary->operation == AND || binary->operation == OR)
			jump = emit(binary->operation, 0);
		expression(binary->precedence);
		if (jump < 0)
			emit(binary->operation, 0);
		else
			land(jump);
	}
}

static void statement(void);

static void block(void)
{
	expect('{');
	while (!accept('}'))
		statement();
}

static struct function *finish_function(void)
{
	emit(PUSH, constant((struct value){ NIL }));
	emit(RETURN, 0);
	return scope.function;
}

static void definition(void)
{
	struct value name = expect(T_NAME);
	struct scope outer = scope;

	scope.function = calloc(1, sizeof(*scope.function));
	for (expect('('); !accept(')'); accept(','))
		scope.function->arity = declare(expect(T_NAME)) + 1;
	block();
	define(name.string->text, (struct value){ FUNCTION, .function = finish_function() });
	scope = outer;
}

static int guarded_block(void)
{
	int jump;

	expression(0);
	jump = emit(JUMP_UNLESS, 0);
	block();
	return jump;
}

static void statement(void)
{
	int start = scope.function->length, skip;

	if (accept(T_FN)) {
		definition();
	} else if (accept(T_WHILE)) {
		skip = guarded_block();
		emit(JUMP, start);
		land(skip);
	} else if (accept(T_IF)) {
		skip = guarded_block();
		if (accept(T_ELSE)) {
			int end = emit(JUMP, 0);

			land(skip);
			lexer.token == T_IF ? statement() : block();
			skip = end;
		}
		land(skip);
	} else {
		bool returns = accept(T_RETURN);

		if (!returns && accept(T_LET))
			declare(lexer.value);
		expression(0);
		expect(';');
		emit(returns ? RETURN : POP, 0);
	}
}

struct function *compile(const char *source)
{
	lexer = (struct lexer){ source, 1 };
	scope.function = calloc(1, sizeof(*scope.function));
	for (advance(&lexer); lexer.token != T_END;)
		statement();
	return finish_function();
}
