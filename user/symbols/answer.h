/* SPDX-License-Identifier: GPL-2.0-only */
/* The answer to each kind of question. These block. */
#pragma once

#include "symbols/question.h"

/* From .symtab, else that of a matching debug file, else .dynsym. */
void elf_answer(struct question *question);

/* From lines of "START SIZE NAME", in hex, of which the last for an address counts. */
void jit_answer(struct question *question);

/* The kernel's symbols, which are kept because reading them takes it a tenth of a second. */
struct kallsyms;

/* False if @kallsyms is NULL, or older than the question's module. */
bool kallsyms_suffice(const struct kallsyms *kallsyms, const struct question *question);

/* Reads the question's descriptor only if *@cache does not suffice. */
void kallsyms_answer(struct question *question, struct kallsyms **cache);
void kallsyms_free(struct kallsyms *kallsyms);
