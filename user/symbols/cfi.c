// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/cfi.h"

#include <dwarf.h>

#define X86_PC	    16
#define NO_REGISTER 0xff

#define MAX_REMEMBERED 16
#define PLT_ENTRY_SIZE 16

static const struct abi {
	uint16_t machine;
	uint8_t class;
	uint8_t sp, fp, spare;
	uint8_t pushed; /* by a call: the size of a return address, or 0 if it goes to the spare */
	uint32_t callee_saved;
} abis[NR_ABIS] = {
	[ABI_X86_64] = { EM_X86_64, ELFCLASS64, 7, 6, 3, 8, 0x0000f000 },
	[ABI_I386] = { EM_386, ELFCLASS32, 7, 6, 3, 4, 0x00000030 },
	[ABI_ARM64] = { EM_AARCH64, ELFCLASS64, 31, 29, 30, 0, 0x1ff80000 },
	[ABI_RISCV64] = { EM_RISCV, ELFCLASS64, 2, 8, 1, 0, 0x0ffc0200 },
};

/* Where the caller's value of a register is. */
struct column {
	enum {
		COLUMN_SAME,
		COLUMN_UNDEFINED,
		COLUMN_SAVED,	      /* at an offset from the frame's address */
		COLUMN_SAVED_FROM_FP, /* as gcc has it where it aligns the stack */
		COLUMN_REGISTER,
		COLUMN_OTHER,
	} how;
	int32_t value;
};

enum {
	COLUMN_SP,
	COLUMN_FP,
	COLUMN_SPARE,
	COLUMN_RETURN,
	NR_COLUMNS,
};

struct state {
	enum {
		CFA_OTHER,
		CFA_PLAIN,
		CFA_INDIRECT, /* what is stored there, plus the argument */
		CFA_PLT,      /* a word more, from that many bytes into each entry */
	} how;
	uint8_t base;
	uint8_t argument;
	int64_t offset;
	struct column columns[NR_COLUMNS];
};

struct machine {
	const struct abi *abi;
	const struct cie *cie;
	uint64_t address, from, to;
	struct state state, initial, *remembered;
	unsigned int nr_remembered;
	cfi_handler *handler;
	void *data;
};

bool cfi_abi_of(const GElf_Ehdr *header, enum skid_abi *abi)
{
	for (*abi = 0; *abi < NR_ABIS; ++*abi)
		if (abis[*abi].machine == header->e_machine &&
		    abis[*abi].class == header->e_ident[EI_CLASS])
			return true;
	return false;
}

struct skid_rule cfi_entry_rule(enum skid_abi abi)
{
	int32_t pushed = abis[abi].pushed;

	return (struct skid_rule){
		.cfa = pushed,
		.return_address = pushed ? -pushed : SAVED_NOT,
		.fp = SAVED_NOT,
		.spare = pushed ? SAVED_NOT : SAVED_LOST,
		.kind = RULE_STEP,
		.base = REGISTER_SP,
		.argument = pushed ? 0 : REGISTER_SPARE,
	};
}

/* From the file's number to that of unwinding.h. */
static uint8_t register_of(const struct abi *abi, uint64_t number)
{
	static const uint8_t from_i386[] = { 0, 2, 1, 3, 7, 6, 4, 5, X86_PC };

	if (abi->machine == EM_386)
		number = number < sizeof(from_i386) ? from_i386[number] : NO_REGISTER;
	if (number == abi->sp || number == abi->fp)
		return number == abi->sp ? REGISTER_SP : REGISTER_FP;
	if (number == abi->spare)
		return REGISTER_SPARE;
	return number < (abi->pushed ? X86_PC : NR_REGISTERS) ? number : NO_REGISTER;
}

/* -1 for a register that is not followed. */
static int column_of(const struct machine *machine, uint64_t number)
{
	uint8_t known = register_of(machine->abi, number);

	if (number == machine->cie->return_column)
		return COLUMN_RETURN;
	return known >= REGISTER_SP && known != NO_REGISTER ? known - REGISTER_SP : -1;
}

static bool fits(int64_t offset)
{
	return offset >= INT32_MIN && offset < SAVED_LOST;
}

/* Too large a product is one that does not fit. */
static int64_t scaled(int64_t offset, int64_t factor)
{
	int32_t product;

	return __builtin_mul_overflow(offset, factor, &product) ? INT32_MAX : product;
}

static void set_column(struct machine *machine, uint64_t number, int how, int64_t value)
{
	int column = column_of(machine, number);

	if (column >= 0)
		machine->state.columns[column] =
			(struct column){ fits(value) ? how : COLUMN_OTHER, (int32_t)value };
}

static void restore_column(struct machine *machine, uint64_t number)
{
	int column = column_of(machine, number);

	if (column >= 0)
		machine->state.columns[column] = machine->initial.columns[column];
}

static int32_t saved_offset(const struct column *column, bool from_base)
{
	if (column->how == COLUMN_SAME)
		return SAVED_NOT;
	return column->how == (from_base ? COLUMN_SAVED_FROM_FP : COLUMN_SAVED) ? column->value :
										  SAVED_LOST;
}

static struct skid_rule rule_of(const struct machine *machine)
{
	const struct state *state = &machine->state;
	const struct column *back = &state->columns[COLUMN_RETURN];
	uint8_t link = register_of(machine->abi, machine->cie->return_column);
	bool from_base =
		state->base == REGISTER_FP && state->columns[COLUMN_FP].how == COLUMN_SAVED_FROM_FP;
	struct skid_rule rule = {
		.cfa = (int32_t)state->offset,
		.return_address = back->value,
		.fp = saved_offset(&state->columns[COLUMN_FP], from_base),
		.spare = link == REGISTER_SPARE ?
				 SAVED_LOST :
				 saved_offset(&state->columns[COLUMN_SPARE], from_base),
		.kind = RULE_STEP,
		.flags = from_base ? RULE_SAVED_FROM_BASE : 0,
		.base = state->base,
	};

	if (back->how == COLUMN_UNDEFINED)
		return (struct skid_rule){ .kind = RULE_END };
	if (state->how == CFA_OTHER || state->base == NO_REGISTER || !fits(state->offset + 8) ||
	    state->columns[COLUMN_SP].how != COLUMN_SAME || machine->cie->is_signal)
		return (struct skid_rule){};

	/* Code that keeps its frame in any other register knows that its callees leave it alone. */
	if (rule.base < NR_REGISTERS && (machine->abi->callee_saved >> rule.base & 1))
		rule.flags |= RULE_INTERRUPTED_ONLY;
	if (state->how == CFA_INDIRECT) {
		rule.flags |= RULE_INDIRECT;
		rule.argument = state->argument;
	}
	if (back->how == COLUMN_SAVED)
		return rule;

	rule.return_address = SAVED_NOT;
	rule.argument = back->how == COLUMN_SAME ? link : back->value;
	if (rule.argument < NR_REGISTERS)
		rule.flags |= RULE_INTERRUPTED_ONLY;
	if ((back->how != COLUMN_SAME && back->how != COLUMN_REGISTER) ||
	    rule.argument == NO_REGISTER || state->how == CFA_INDIRECT)
		return (struct skid_rule){};
	return rule;
}

/* Ends the row that is being built. */
static void advance(struct machine *machine, uint64_t bytes)
{
	uint64_t start = MAX(machine->address, machine->from), end;
	struct skid_rule rule;

	machine->address += MIN(bytes, machine->to - machine->address);
	if (start >= machine->address)
		return;
	rule = rule_of(machine);
	if (machine->state.how != CFA_PLT) {
		machine->handler(machine->data, start, machine->address, &rule);
		return;
	}
	for (; start < machine->address; start = end) {
		uint64_t into = start % PLT_ENTRY_SIZE;
		bool has_pushed = into >= machine->state.argument;
		struct skid_rule part = rule;

		part.cfa += has_pushed ? machine->abi->pushed : 0;
		end = start + MIN((has_pushed ? PLT_ENTRY_SIZE : machine->state.argument) - into,
				  machine->address - start);
		machine->handler(machine->data, start, end, &part);
	}
}

/* Takes a block, whose first operation must add an offset to a register. */
static struct cursor read_expression(struct machine *machine, struct cursor *cursor, uint8_t *base,
				     int64_t *offset)
{
	uint64_t size = cursor_uleb(cursor);
	struct cursor block = { cursor_take(cursor, size, 1), cursor->overrun ? 0 : size };

	*base = register_of(machine->abi, cursor_unsigned(&block, 1) - DW_OP_breg0);
	*offset = scaled(cursor_sleb(&block), 1);
	block.overrun |= !fits(*offset);
	return block;
}

/* The rest of "sp + N + (((pc & 15) >= THRESHOLD) << SHIFT)". Returns the threshold, or 0. */
static uint8_t plt_threshold(const uint8_t *rest, size_t size)
{
	if (size != 9 || rest[1] || rest[2] != DW_OP_lit15 || rest[3] != DW_OP_and ||
	    rest[4] < DW_OP_lit0 || rest[4] > DW_OP_lit15 || rest[5] != DW_OP_ge ||
	    rest[7] != DW_OP_shl || rest[8] != DW_OP_plus)
		return 0;
	return rest[4] - DW_OP_lit0;
}

/* Compilers, linkers and OpenSSL write two kinds between them. */
static void set_cfa_expression(struct machine *machine, struct cursor *cursor)
{
	struct state *state = &machine->state;
	struct cursor rest = read_expression(machine, cursor, &state->base, &state->offset);
	uint64_t addend = 0;

	state->argument = plt_threshold((const uint8_t *)rest.at, rest.left);
	state->how = state->argument ? CFA_PLT : CFA_OTHER;
	if (state->argument || cursor_unsigned(&rest, 1) != DW_OP_deref)
		return;
	if (rest.left)
		addend = cursor_unsigned(&rest, 1) == DW_OP_plus_uconst ? cursor_uleb(&rest) : 256;
	if (addend <= UINT8_MAX && !rest.left && !rest.overrun) {
		state->how = CFA_INDIRECT;
		state->argument = addend;
	}
}

static void set_column_expression(struct machine *machine, struct cursor *cursor, bool is_value)
{
	uint64_t number = cursor_uleb(cursor);
	int64_t offset;
	uint8_t base;
	struct cursor rest = read_expression(machine, cursor, &base, &offset);
	bool is_plain = !is_value && base == REGISTER_FP && !rest.left && !rest.overrun;

	set_column(machine, number, is_plain ? COLUMN_SAVED_FROM_FP : COLUMN_OTHER, offset);
}

/* Those that name a register first. Returns false for any other. */
static bool run_on_register(struct machine *machine, uint8_t operation, struct cursor *cursor)
{
	int64_t factor = machine->cie->data_factor;
	struct state *state = &machine->state;
	uint64_t number = cursor_uleb(cursor);

	switch (operation) {
	case DW_CFA_offset_extended:
		set_column(machine, number, COLUMN_SAVED,
			   scaled((int64_t)cursor_uleb(cursor), factor));
		return true;
	case DW_CFA_offset_extended_sf:
		set_column(machine, number, COLUMN_SAVED, scaled(cursor_sleb(cursor), factor));
		return true;
	case DW_CFA_restore_extended:
		restore_column(machine, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_column(machine, number,
			   operation == DW_CFA_undefined ? COLUMN_UNDEFINED : COLUMN_SAME, 0);
		return true;
	case DW_CFA_register:
		set_column(machine, number, COLUMN_REGISTER,
			   register_of(machine->abi, cursor_uleb(cursor)));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(cursor);
		set_column(machine, number, COLUMN_OTHER, 0);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		state->offset = operation == DW_CFA_def_cfa ?
					scaled((int64_t)cursor_uleb(cursor), 1) :
					scaled(cursor_sleb(cursor), factor);
		state->how = CFA_PLAIN;
		state->base = register_of(machine->abi, number);
		return true;
	case DW_CFA_def_cfa_register:
		state->how = state->how == CFA_PLAIN ? CFA_PLAIN : CFA_OTHER;
		state->base = register_of(machine->abi, number);
		return true;
	default:
		return false;
	}
}

static bool run_one(struct machine *machine, struct cursor *cursor)
{
	uint8_t operation = cursor_unsigned(cursor, 1), operand = operation & 0x3f;
	const struct cie *cie = machine->cie;
	struct state *state = &machine->state;

	switch (operation & 0xc0 ?: operation) {
	case DW_CFA_advance_loc:
		advance(machine, operand * cie->code_factor);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, cursor_unsigned(cursor, 1U << (operation - DW_CFA_advance_loc1)) *
					 cie->code_factor);
		return true;
	case DW_CFA_offset:
		set_column(machine, operand, COLUMN_SAVED,
			   scaled((int64_t)cursor_uleb(cursor), cie->data_factor));
		return true;
	case DW_CFA_restore:
		restore_column(machine, operand);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		state->how = state->how == CFA_PLAIN ? CFA_PLAIN : CFA_OTHER;
		state->offset = operation == DW_CFA_def_cfa_offset ?
					scaled((int64_t)cursor_uleb(cursor), 1) :
					scaled(cursor_sleb(cursor), cie->data_factor);
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(machine, cursor);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		set_column_expression(machine, cursor, operation == DW_CFA_val_expression);
		return true;
	case DW_CFA_remember_state:
		if (machine->nr_remembered == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->nr_remembered++] = *state;
		return true;
	case DW_CFA_restore_state:
		if (!machine->nr_remembered)
			return false;
		*state = machine->remembered[--machine->nr_remembered];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(cursor);
		return true;
	case DW_CFA_AARCH64_negate_ra_state: /* signatures are taken off every return address */
	case DW_CFA_nop:
		return true;
	default:
		return run_on_register(machine, operation, cursor);
	}
}

static bool run_all(struct machine *machine, struct cursor cursor)
{
	while (cursor.left && machine->address < machine->to)
		if (!run_one(machine, &cursor))
			return false;
	return !cursor.overrun;
}

void cfi_run(const struct fde *fde, enum skid_abi abi, uint64_t from, uint64_t to,
	     cfi_handler *handler, void *data)
{
	struct state remembered[MAX_REMEMBERED];
	struct machine machine = {
		.abi = &abis[abi],
		.cie = fde->cie,
		.address = fde->start,
		.from = from,
		.to = MIN(to, fde->end),
		.state = { CFA_PLAIN, NO_REGISTER },
		.remembered = remembered,
		.handler = handler,
		.data = data,
	};
	bool is_sound;

	if (machine.address >= machine.to)
		return;
	is_sound = run_all(&machine, fde->cie->instructions);
	machine.initial = machine.state;
	if (!is_sound || !run_all(&machine, fde->instructions))
		machine.state = (struct state){};
	advance(&machine, UINT64_MAX);
}
