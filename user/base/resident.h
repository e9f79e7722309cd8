/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * Unmaps the libraries' code and constants, of which what is still in use comes back from the page
 * cache. Most were read only to link and start them, as a TLS library that nothing calls.
 */
void release_library_pages(void);
