/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * Unmaps the code and constants of the program and its libraries. What is still in use comes back
 * from the page cache. Most was read only for the start, as the BPF objects and a TLS library are.
 */
void release_code_pages(void);
