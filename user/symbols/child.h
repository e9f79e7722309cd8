/* SPDX-License-Identifier: GPL-2.0-only */
/* The parser process, seen from inside: the only place where the agent reads untrusted files. */
#pragma once

/* A program that links symbols/ and is started under this name becomes the parser. */
extern const char parser_process_name[];
