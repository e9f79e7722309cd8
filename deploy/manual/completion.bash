# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Commands and options come from the program's own --help. All else completes as a file name.

_skidless() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 choices="" help

	if ((COMP_CWORD == 1)); then
		choices="--help --version $("$program" --help 2>/dev/null |
			sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p')"
	elif [[ $word == -* ]]; then
		help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
		choices="--help $(sed -En 's/^ {2,6}(-[a-zA-Z], )?(--[a-z0-9-]+).*/\2/p' <<<"$help")"
	elif [[ $previous == --pid ]]; then
		choices=$(cd /proc && echo [0-9]*)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _skidless skidless
