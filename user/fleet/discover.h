/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the agents among a Prometheus server's targets. It contacts no target itself. */
#pragma once

#include "fleet/client.h"

/*
 * Appends the URL of each agent's /profiles to @urls, sorted, and once each.
 *
 * With a @job, its targets are the agents. Without, a target is one if it has given skidless's
 * metrics within the hour, or if it is not up but all in its job that are up have given them.
 */
int discover(struct client *client, const char *prometheus, const char *job, GPtrArray *urls,
	     struct error *error);
