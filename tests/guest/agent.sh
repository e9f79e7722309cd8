#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Shell functions for driving the daemon inside a guest. Source this file.

scrape() {
	wget -qO- http://127.0.0.1:9731/metrics
}

# start OPTION...: returns once the daemon serves, and fails if it exits instead.
start() {
	: >log
	skidless run --max-series 5000 "$@" 2>log &
	agent=$!
	until grep -q serving log; do
		kill -0 "$agent" 2>/dev/null || { cat log >&2; return 1; }
		sleep 0.2
	done
}

stop() {
	kill "$agent"
	wait "$agent"
}

# total PATTERN: the sum of the series that match.
total() {
	scrape | awk -v pattern="$1" '/^skidless/ && $0 ~ pattern { sum += $NF } END { print sum + 0 }'
}

# reach COUNT PATTERN: waits until that sum is at least COUNT.
reach() {
	while [ "$(total "$2")" -lt "$1" ]; do
		sleep 2
	done
}

# section NAME: labels the output that follows.
section() {
	echo "=== $1"
}
