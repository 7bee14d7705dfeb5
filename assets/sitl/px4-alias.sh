# PX4's aliases, but the two commands that a boot runs over a hundred times are passed to fmubench,
# on descriptor 4. It answers with one line: the exit status, a space, and the output for %b.
. "$FMUBENCH_ALIASES"
fmubench_relay() {
	printf '%s\n' "$*" >&4
	IFS= read -r fmubench_reply <&4 || return 255
	printf %b "${fmubench_reply#* }"
	return "${fmubench_reply%% *}"
}
alias param='fmubench_relay param'
alias mavlink='fmubench_relay mavlink'
