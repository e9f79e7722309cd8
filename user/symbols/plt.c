// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linkers lay stubs out in many ways, so their order says nothing. Each one jumps through a slot of
 * the global offset table, though, and the relocation of that slot names the function.
 */
#include "symbols/plt.h"

#include "symbols/relocations.h"
#include "symbols/symbol_table.h"

#define MAX_STUBS     65536 /* in a section */
#define MAX_STUB_SIZE 24
#define MAX_SLOTS     (256 * KIB)

struct stub {
	const struct elf_file *program;
	const struct machine *machine;
	struct reader *reader;
	struct symbol_table dynsym;
	GArray *slots; /* Elf64_Rela, by r_offset; empty until a name is needed */
	uint64_t address;
	uint64_t offset;
	size_t size;
};

struct machine {
	uint16_t machine;
	uint32_t relative, jump_slot, global_data, indirect; /* types of relocation */
	size_t header_size;				     /* of .plt, ahead of the first stub */
	size_t step; /* from one instruction to the next, at least */
	/* If the 8 bytes of @code at @address load a slot, the slot's address. */
	uint64_t (*slot)(uint64_t code, uint64_t address);
};

static int64_t sign_extend(uint64_t value, int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* jmp *SLOT(%rip) */
static uint64_t x86_slot(uint64_t code, uint64_t address)
{
	return (code & 0xffff) == 0x25ff ? address + 6 + sign_extend(code >> 16, 32) : 0;
}

/* adrp x16, PAGE; ldr x17, [x16, #REST] */
static uint64_t arm64_slot(uint64_t code, uint64_t address)
{
	uint64_t pages = sign_extend((code >> 5 & 0x7ffff) << 2 | (code >> 29 & 3), 21);

	if ((code & 0xffc003ff9f00001f) != 0xf940021190000010)
		return 0;
	return (address & ~0xfffULL) + (pages << 12) + (code >> 42 & 0xfff) * 8;
}

/* auipc t3, HIGH; ld t3, LOW(t3) */
static uint64_t riscv_slot(uint64_t code, uint64_t address)
{
	if ((code & 0x000fffff00000fff) != 0x000e3e0300000e17)
		return 0;
	return address + sign_extend(code & 0xfffff000, 32) + sign_extend(code >> 52, 12);
}

static const struct machine machines[] = {
	{ EM_X86_64, R_X86_64_RELATIVE, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE,
	  0, 1, x86_slot },
	{ EM_AARCH64, R_AARCH64_RELATIVE, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT,
	  R_AARCH64_IRELATIVE, 32, 4, arm64_slot },
	{ EM_RISCV, R_RISCV_RELATIVE, R_RISCV_JUMP_SLOT, R_RISCV_64, R_RISCV_IRELATIVE, 32, 4,
	  riscv_slot },
};

static int compare_slots(const void *a, const void *b)
{
	return compare_numbers(((const Elf64_Rela *)a)->r_offset,
			       ((const Elf64_Rela *)b)->r_offset);
}

static void read_slots(const struct stub *stub)
{
	const struct machine *machine = stub->machine;
	struct relocations walk = { stub->program, stub->reader, machine->relative };
	Elf64_Rela slot = {};

	/* The first, for address 0, keeps a file without any from being read again. */
	g_array_append_val(stub->slots, slot);
	while (stub->slots->len < MAX_SLOTS && relocations_next(&walk, &slot)) {
		uint32_t type = ELF64_R_TYPE(slot.r_info);

		if (type == machine->jump_slot || type == machine->global_data ||
		    type == machine->indirect)
			g_array_append_val(stub->slots, slot);
	}
	g_array_sort(stub->slots, compare_slots);
}

/* How far into the stub at @offset its load is; @size if it has none. */
static size_t find_load(const struct stub *stub, uint64_t offset, size_t from, size_t size)
{
	while (from < size &&
	       !stub->machine->slot(reader_number(stub->reader, offset + from, 8), offset + from))
		from += stub->machine->step;
	return MIN(from, size);
}

static char *stub_name(const void *data)
{
	const struct stub *stub = data;
	const Elf64_Rela *found = NULL;
	g_autofree char *name = NULL;

	if (!stub->slots->len)
		read_slots(stub);
	for (size_t at = 0; !found && at < stub->size; at += stub->machine->step) {
		uint64_t slot = stub->machine->slot(
			reader_number(stub->reader, stub->offset + at, 8), stub->address + at);

		found = slot ? bsearch(&(Elf64_Rela){ slot }, stub->slots->data, stub->slots->len,
				       sizeof(*found), compare_slots) :
			       NULL;
	}
	if (!found)
		return NULL;
	name = ELF64_R_SYM(found->r_info) ?
		       symbol_table_name(&stub->dynsym, ELF64_R_SYM(found->r_info)) :
		       symbol_table_indirect(&stub->dynsym, found->r_addend);
	return name && *name ? g_strconcat(name, PLT_SUFFIX, NULL) : NULL;
}

/* Most are 16 bytes; the distance from the first one's load to the second's tells the others. */
static size_t stub_size(const struct stub *stub, const GElf_Shdr *section, uint64_t first)
{
	size_t span = MIN(section->sh_size - first, 2 * (size_t)MAX_STUB_SIZE), one, two;

	if (section->sh_entsize == 8 || span == 8)
		return 8;
	one = find_load(stub, section->sh_offset + first, 0, span);
	two = find_load(stub, section->sh_offset + first, one + 8, span);
	return two < span && (two - one == 8 || two - one == 24) ? two - one : 16;
}

static char *copy_name(const void *name)
{
	return g_strdup(name);
}

static void list_section(struct stub *stub, const GElf_Shdr *section, uint64_t first,
			 const struct symbol_sink *sink)
{
	/* It ranks below any stub, also where the section holds just one. */
	struct symbol symbol = { section->sh_addr, section->sh_addr + section->sh_size,
				 .read_name = copy_name, "[plt]", .is_last_resort = true };

	sink->add(sink->data, &symbol);
	if (!stub->machine || first >= section->sh_size)
		return;
	stub->size = stub_size(stub, section, first);
	for (size_t i = 0; i < MIN((section->sh_size - first) / stub->size, MAX_STUBS); i++) {
		stub->address = section->sh_addr + first + i * stub->size;
		stub->offset = section->sh_offset + first + i * stub->size;
		symbol = (struct symbol){ stub->address, stub->address + stub->size,
					  .read_name = stub_name, stub };
		sink->add(sink->data, &symbol);
	}
}

void plt_list(const struct elf_file *program, const struct symbol_sink *sink)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	g_autoptr(GArray) slots = array_of(Elf64_Rela);
	owned(reader) struct reader *reader = reader_new(program);
	struct stub stub = { program, .reader = reader, .slots = slots };
	bool is_dynamic = symbol_table_open(&stub.dynsym, program, SHT_DYNSYM);
	GElf_Shdr section;

	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (machines[i].machine == program->header.e_machine && is_dynamic)
			stub.machine = &machines[i];
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (elf_section_named(program, names[i], &section))
			list_section(&stub, &section,
				     stub.machine && i == 0 ? stub.machine->header_size : 0, sink);
	symbol_table_cleanup(&stub.dynsym);
}
