#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# The guest's half of `make demo`: the daemon samples a program, and this prints its scrape's
# branch counts as a table.
set -e
# shellcheck source=tests/guest/agent.sh
. ./agent.sh

skidless probe
./calls 100000000 &
start --frequency 999 --pid $!
reach 2000 skidless_samples_total
scrape >metrics
stop

printf '\nLive branch records of a program that calls often() and seldom() 3:1, from /metrics:\n\n'
printf '%9s %7s  %-10s %s\n' Records Share Object 'Function of the source'
grep '^skidless_branches_total' metrics | tr '"' ' ' | sort -k8,8nr | awk '
	{ records[NR] = $NF; object[NR] = $4; name[NR] = $6; all += $NF }
	END {
		for (i = 1; i <= NR && i <= 8; i++)
			printf "%9d %6.1f%%  %-10s %s\n", records[i], 100 * records[i] / all, object[i], name[i]
	}'
printf '\n%9s  %s\n' Records Kind
grep '^skidless_branch_types_total' metrics | tr '"' ' ' | sort -k4,4nr |
	awk '{ printf "%9d  %s\n", $NF, $2 }'
