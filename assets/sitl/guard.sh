# Runs PX4, and ends it when fmubench goes away for any reason. Usage: sh -c SCRIPT FOLDER PX4 ARGS
#
# Standard input is a pipe that only fmubench holds. The system closes it even after SIGKILL.
# Standard output is the socket for px4-alias.sh, and standard error is the console.
# This shell leads a process group of its own, which the last line clears of start-up helpers.
ulimit -r 0 2>/dev/null
# As a batch job, a thread finishes its turn before the one that it woke gets the core.
chrt --batch --pid 0 $$ 2>/dev/null
exec 3<&0 4>&1 >&2
"$@" </dev/null 3<&- &
px4=$!
{ read -r _ <&3; echo "fmubench ends PX4"; kill -KILL "$px4"; } &
wait "$px4"
rm -rf "$0"
kill -KILL 0
