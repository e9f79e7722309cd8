#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# guest.sh SECONDS FREQUENCY: the guest's half of guest.py. For each tool it prints a line of its
# name, the time that it was about for, and the rounds that the load got done meanwhile.
set -e
seconds=$1
frequency=$2

progress() {
	echo "$(awk '/^now at/ { print $3; exit }' /proc/timer_list) $(od -An -td8 -N8 counter)"
}

timed() {
	before=$(progress)
	"$1"
	echo "$1 $before $(progress)"
}

nothing() {
	sleep "$seconds"
}

agent() {
	mkfifo log
	skidless run --event cycles --branches sample --frequency "$frequency" 2>log &
	exec 3<log
	grep -q serving <&3
	# Every 15 s, and at the end.
	left=$seconds
	while [ "$left" -gt 0 ]; do
		sleep $((left < 15 ? left : 15))
		wget -qO metrics http://127.0.0.1:9731/metrics
		left=$((left - 15))
	done
	kill $!
	wait $!
}

record() {
	perf record -q -a -b -g -e cycles -F "$frequency" --no-buildid-cache -o perf.data \
		sleep "$seconds"
}

report() {
	perf report --stdio -i perf.data >tables 2>/dev/null
}

head -c 8 /dev/zero >counter
for program in busy?; do
	for _ in 1 2 3 4 5; do
		"./$program" -c counter >/dev/null &
		renice 19 -p $!
	done
done
while :; do
	./busy0 -c counter -n 10 >/dev/null &
	sleep 0.1
done &
sleep 1

for tool in nothing agent record report; do
	timed $tool
done
grep -q '^skidless_branches_total.*step_0' metrics
grep -q step_0 tables
