# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Completion for xrelayctl, read from its own --help so that the two cannot differ.

_xrelayctl() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=() choices i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--pins) ((++i)) ;;
		-*) ;;
		*) words+=("${COMP_WORDS[i]}") ;;
		esac
	done
	if [[ $current == -* ]]; then
		choices='--pins --json --help --version'
	elif [[ $previous == --pins || $previous == = || $current == = ]]; then
		return
	elif [[ ${words[*]} =~ ^(doctor|service\ [a-z]+)$ ]]; then
		choices=$(ls /sys/class/net)
	else
		# A command's next word, or once it is whole, its names.
		choices=$("$1" --help "${words[@]::1}" | awk -v typed="${words[*]}" '
			/^  [a-z]/ {
				name = $0 ~ /^  [a-z]+ [a-z]/ ? $1 " " $2 : $1
				whole = index(typed " ", name " ") == 1
				if (typed == "") print $1
				else if (typed == $1 && !whole) print $2
			}
			/^      [a-z]/ && whole { print $1 "=" }' | sort -u)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
	[[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null || :
}

complete -o default -F _xrelayctl xrelayctl
