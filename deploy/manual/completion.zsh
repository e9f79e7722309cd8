#compdef skidless
# SPDX-License-Identifier: GPL-2.0-only
# Commands and options come from the program's own --help. All else completes as a file name.

local -a choices

if ((CURRENT == 2)); then
	choices=(${(f)"$(${~words[1]} --help 2>/dev/null |
		sed -En '/^Commands:/,/^$/s/^  ([a-z-]+) +/\1:/p')"})
	_describe command choices
elif [[ $PREFIX == -* ]]; then
	choices=(${(f)"$(${~words[1]} $words[2] --help 2>/dev/null |
		sed -En 's/^ {2,6}(-[a-zA-Z], )?(--[a-z0-9-]+)( [A-Z][^ ]*)? */\2:/p')"})
	_describe option choices
else
	_files
fi
