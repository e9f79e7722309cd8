// SPDX-License-Identifier: GPL-2.0-only
#include "base/resident.h"

#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* The program and the vDSO have no path. */
static int release(struct dl_phdr_info *library, size_t size, void *data)
{
	const uintptr_t page = getpagesize();

	for (size_t i = 0; library->dlpi_name[0] == '/' && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		uintptr_t start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)(start & -page), start % page + segment->p_memsz,
				MADV_DONTNEED);
	}
	return 0;
}

void release_library_pages(void)
{
	dl_iterate_phdr(release, NULL);
}
