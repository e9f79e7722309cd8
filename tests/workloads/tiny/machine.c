// SPDX-License-Identifier: GPL-2.0-only
#include "tiny.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

#define STACK_SIZE (1 << 16)
#define MAX_STRING 4096

/* The globals are a table at the bottom of the stack, where the collector finds them. */
static struct value stack[STACK_SIZE];

void define(const char *name, struct value value)
{
	if (stack[0].type == NIL)
		stack[0] = table_new();
	table_set(stack[0].table, intern(name, strlen(name)), value);
}

static bool is_true(struct value value)
{
	return value.type != NIL && value.integer;
}

static size_t spell(char *buffer, struct value value)
{
	if (value.type == INTEGER)
		return sprintf(buffer, "%ld", value.integer);
	if (value.type != STRING || value.string->length > MAX_STRING)
		errx(1, "only numbers and short strings can be added");
	memcpy(buffer, value.string->text, value.string->length);
	return value.string->length;
}

static struct value concatenate(struct value a, struct value b)
{
	static char buffer[2 * MAX_STRING];
	size_t length = spell(buffer, a);

	return intern(buffer, length + spell(buffer + length, b));
}

static struct value calculate(enum operation operation, struct value a, struct value b)
{
	if (a.type != INTEGER || b.type != INTEGER) {
		if (operation != ADD)
			errx(1, "arithmetic needs numbers");
		return concatenate(a, b);
	}
	if ((operation == DIVIDE || operation == REMAINDER) && b.integer <= 0)
		errx(1, "a divisor must be positive");
	switch (operation) {
	case ADD:
		return integer((unsigned long)a.integer + b.integer);
	case SUBTRACT:
		return integer((unsigned long)a.integer - b.integer);
	case MULTIPLY:
		return integer((unsigned long)a.integer * b.integer);
	case DIVIDE:
		return integer(a.integer / b.integer);
	default:
		return integer(a.integer % b.integer);
	}
}

static int order(struct value a, struct value b)
{
	if (a.type == STRING && b.type == STRING)
		return strcmp(a.string->text, b.string->text);
	if (a.type != INTEGER || b.type != INTEGER)
		errx(1, "only two numbers or two strings have an order");
	return (a.integer > b.integer) - (a.integer < b.integer);
}

static bool compare(enum operation operation, struct value a, struct value b)
{
	switch (operation) {
	case LESS:
		return order(a, b) < 0;
	case AT_MOST:
		return order(a, b) <= 0;
	case GREATER:
		return order(a, b) > 0;
	case AT_LEAST:
		return order(a, b) >= 0;
	default:
		return (a.type == b.type && a.integer == b.integer) == (operation == EQUAL);
	}
}

static struct value subscript(struct value container, struct value key)
{
	if (container.type == TABLE)
		return table_get(container.table, key);
	if (container.type != STRING || key.type != INTEGER)
		errx(1, "only tables and strings have elements");
	if (key.integer < 0 || key.integer >= container.string->length)
		return (struct value){ NIL };
	return intern(container.string->text + key.integer, 1);
}

static struct value run(const struct function *function, struct value *locals);

static struct value call(struct value *callee, int count)
{
	if (collection_is_due())
		collect(stack, callee + count + 1);
	if (callee->type == BUILTIN && callee->builtin->arity == count)
		return callee->builtin->call(callee + 1);
	if (callee->type != FUNCTION || callee->function->arity != count)
		errx(1, "not a function of %d arguments", count);
	if (callee + MAX_CODE > stack + STACK_SIZE / 2)
		errx(1, "calls are nested too deeply");
	return run(callee->function, callee + 1);
}

static struct value run(const struct function *function, struct value *locals)
{
	const struct instruction *next = function->code;
	struct value *top = locals + function->arity - 1;

	while (top < locals + function->locals - 1)
		*++top = (struct value){ NIL };

	for (;;) {
		const struct instruction now = *next++;

		switch (now.operation) {
		case PUSH:
			*++top = function->constants[now.operand];
			break;
		case POP:
			top--;
			break;
		case GET_LOCAL:
			*++top = locals[now.operand];
			break;
		case SET_LOCAL:
			locals[now.operand] = *top;
			break;
		case GET_GLOBAL:
			*++top = table_get(stack[0].table, function->constants[now.operand]);
			break;
		case SET_GLOBAL:
			table_set(stack[0].table, function->constants[now.operand], *top);
			break;
		case NEW_TABLE:
			*++top = table_new();
			break;
		case GET_INDEX:
			top--;
			*top = subscript(top[0], top[1]);
			break;
		case SET_INDEX:
			top -= 2;
			if (top->type != TABLE)
				errx(1, "only a table's elements can be set");
			table_set(top->table, top[1], top[2]);
			*top = top[2];
			break;
		case ADD ... REMAINDER:
			top--;
			*top = calculate(now.operation, top[0], top[1]);
			break;
		case EQUAL ... AT_LEAST:
			top--;
			*top = integer(compare(now.operation, top[0], top[1]));
			break;
		case NEGATE:
			*top = calculate(SUBTRACT, integer(0), *top);
			break;
		case NOT:
			*top = integer(!is_true(*top));
			break;
		case JUMP:
			next = function->code + now.operand;
			break;
		case JUMP_UNLESS:
			if (!is_true(*top--))
				next = function->code + now.operand;
			break;
		case AND:
		case OR:
			if (is_true(*top) == (now.operation == OR))
				next = function->code + now.operand;
			else
				top--;
			break;
		case CALL:
			top -= now.operand;
			*top = call(top, now.operand);
			break;
		case RETURN:
			return *top;
		}
	}
}

void execute(struct function *script)
{
	run(script, stack + 1);
}
