/* SPDX-License-Identifier: GPL-2.0-only */
/* The caller frees what these return. */
#pragma once

/* @base, which may lack its scheme, with @path appended. NULL unless it is an HTTP URL. */
char *url_under(const char *base, const char *path);

/* @name in place of the last part of @url's path. NULL unless it is an HTTP URL. */
char *url_beside(const char *url, const char *name);

/* For messages: without its user, password and query. */
char *url_shown(const char *url);
