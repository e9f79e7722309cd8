# SPDX-License-Identifier: GPL-2.0-only
# Turns a --help into a man page. install-pages sets name, summary, version, date and config.

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function enter(title) {
	if (title == section)
		return
	if (section == "EXAMPLES")
		print ".EE"
	print ".SH " title
	if (title == "EXAMPLES")
		print ".EX"
	section = title
	gap = 0
}

BEGIN {
	print ".TH " toupper(name) " 1 " date " \"" version "\""
	print ".nh\n.ad l"
	enter("NAME")
	print name " \\- " escape(summary)
}

/^$/ {
	gap = 1
	next
}

sub(/^Usage: /, "") || (section == "SYNOPSIS" && sub(/^ +(or: +)?/, "")) {
	enter("SYNOPSIS")
	print ".B " escape($0) "\n.br"
	next
}

/^(Commands|Examples):$/ {
	enter(toupper(substr($0, 1, length($0) - 1)))
	next
}

section == "EXAMPLES" {
	sub(/^  /, "")
	print escape($0)
	next
}

section == "COMMANDS" && /^  [a-z]/ {
	print ".TP\n.BR skidless\\-" $1 " (1)"
	sub(/^ +[^ ]+ +/, "")
	print escape($0)
	next
}

# An option and its value, which is in capitals; then what it does.
match($0, /^  +(-[a-zA-Z], )?--?[a-z][a-z0-9-]*(, --[a-z-]+)?([ =][A-Z][^ ]*)?/) && !/^       / {
	option = substr($0, 1, RLENGTH)
	text = substr($0, RLENGTH + 1)
	sub(/^ +/, "", option)
	sub(/^ +/, "", text)
	enter("OPTIONS")
	print ".TP\n.B " escape(option)
	if (text != "")
		print escape(text)
	gap = 0
	next
}

# A heading among the options.
/^[A-Z][^.]*:$/ && gap {
	enter("OPTIONS")
	print ".SS " escape(substr($0, 1, length($0) - 1))
	gap = 0
	next
}

{
	if (section == "SYNOPSIS")
		enter("DESCRIPTION")
	if (gap)
		print ".PP"
	gap = 0
	sub(/^ +/, "")
	print escape($0)
}

END {
	enter("EXIT STATUS")
	print "0 for done, 1 for failed, and 2 for wrong usage."
	if (name ~ /^skidless(-run)?$/) {
		enter("FILES")
		print ".TP\n.I " escape(config) "\nThe settings of skidless.service."
		print ".TP\n.I /var/lib/skidless\nThe profiles that it keeps."
	}
	enter("SEE ALSO")
	print name == "skidless" ? ".BR perf (1)" : ".BR skidless (1)"
}
