// SPDX-License-Identifier: GPL-2.0-only
#include "base/resident.h"

#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static int release(struct dl_phdr_info *object, size_t size, void *data)
{
	const uintptr_t page = getpagesize();

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)(start & -page), start % page + segment->p_memsz,
				MADV_DONTNEED);
	}
	return 0;
}

void release_code_pages(void)
{
	dl_iterate_phdr(release, NULL);
}
