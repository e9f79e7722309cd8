// SPDX-License-Identifier: GPL-2.0-only
#include "fleet/libcurl.h"

#include <dlfcn.h>

struct libcurl curl;

#define AND_FOUND(name) &&(curl.name = dlsym(library, "curl_" #name))

int libcurl_load(struct error *error)
{
	void *library = dlopen(LIBCURL_SONAME, RTLD_NOW);

	if (library LIBCURL_FUNCTIONS(AND_FOUND))
		return 0;
	return fail(error, -ENOENT, "%s: this command needs libcurl 7.85 or later, so install it",
		    dlerror());
}
