// SPDX-License-Identifier: GPL-2.0-only
#include "unit.h"

#include <sys/mman.h>

int file_with(const char *text)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
	return fd;
}
