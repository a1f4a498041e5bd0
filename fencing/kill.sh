# Runs on the victim's host: kills the owner of a listening socket, and waits
# until none of its threads can run. It needs /proc, cat, grep, id, ls and sleep.
#
# Arguments: "kill" or "rehearse", then the port and each address, in the hex of /proc/net/tcp.
# It ends with one line: "understudy: killed|killable|absent|failed DETAIL".

PATH=/usr/bin:/bin:$PATH LC_ALL=C
export PATH LC_ALL
newline='
'
mode=$1 port=$2
shift 2
addresses=" $* "

verdict() {
	echo "${newline}understudy: $*"
	exit
}

# Ends the script if the fencer has hung up: a late kill could hit a new active.
still_wanted() {
	echo || exit
}

nap() {
	sleep 0.01 2>/dev/null || sleep 1
	still_wanted
}

# Sets sockets to "INODE|INODE...", and uid to their creator. A socket on the
# very address rules out the wildcard ones, which are then someone else's.
find_sockets() {
	exact= wildcard=
	for table in /proc/net/tcp /proc/net/tcp6; do
		[ -r $table ] || continue
		while read -r _ bound _ state _ _ _ creator _ inode _; do
			case $state in
			st) continue ;;
			0A) ;;
			*) break ;; # listeners come first
			esac
			[ "${bound#*:}" = "$port" ] || continue
			case $addresses in
			*" ${bound%:*} "*) exact="$exact|$inode" uid=$creator ;;
			*) case ${bound%:*} in
				*[!0]*) ;;
				*) wildcard="$wildcard|$inode" uid=$creator ;;
				esac ;;
			esac
		done <$table
	done
	sockets=${exact:-$wildcard}
	sockets=${sockets#|}
}

# Sets owners to the processes that hold the sockets, given descriptor folders.
find_owners() {
	owners=
	IFS=$newline
	set -f
	for line in $(ls -lnq "$@" 2>/dev/null | grep -E "^/proc/|-> .?socket:\[($sockets)\].?\$"); do
		case $line in
		/proc/*) pid=${line#/proc/} pid=${pid%%/*} ;;
		*) case "$owners " in *" $pid "*) ;; *) owners="$owners $pid" ;; esac ;;
		esac
	done
	set +f
	unset IFS
}

# Succeeds if process $1 is gone, or PF_EXITING is set in all of its threads.
dead() {
	stats=$(cat /proc/"$1"/task/*/stat 2>/dev/null)
	if [ -z "$stats" ]; then
		[ ! -e /proc/"$1" ]
		return
	fi
	alive=0
	IFS=$newline
	set -f
	for line in $stats; do
		IFS=' '
		set -- ${line##*) }
		case $7 in
		'' | *[!0-9]*) alive=1 ;;
		*) [ $(($7 & 4)) -ne 0 ] || alive=1 ;;
		esac
	done
	set +f
	unset IFS
	return $alive
}

[ -r /proc/net/tcp ] || verdict failed "the host has no readable /proc/net/tcp"
find_sockets
[ -n "$sockets" ] || verdict absent
find_owners /proc/[0-9]*/fd

# A process that has begun to exit keeps its sockets in its last thread, where
# only root can look. Others have to wait for the socket to close.
if [ -z "$owners" ]; then
	set --
	for status in $(grep -l '^State:.Z' /proc/[0-9]*/status 2>/dev/null); do
		set -- "$@" "${status%/status}"/task/*/fd
	done
	[ $# -eq 0 ] || find_owners "$@" /proc/self/fd
fi
while [ -z "$owners" ]; do
	held=$sockets
	find_sockets
	[ -n "$sockets" ] || verdict absent
	if [ "$sockets" != "$held" ]; then
		find_owners /proc/[0-9]*/fd
		continue
	fi
	me=${me:-$(id -u)}
	if [ "$me" != 0 ] && [ "$me" != "$uid" ]; then
		verdict failed "the port belongs to uid $uid, whose processes uid $me cannot see; log in as that user"
	fi
	IFS=. read -r now _ </proc/uptime
	if [ "$now" -ge "${give_up:=$((now + 15))}" ]; then
		verdict failed "the port's owner is hidden from uid $me; is it in another PID namespace, or run with another group?"
	fi
	nap
done

for pid in $owners; do
	read -r name 2>/dev/null </proc/"$pid"/comm || continue
	case $name in
	docker-proxy | rootlessport | rootlesskit | slirp4netns | pasta* | conmon)
		verdict failed "the port belongs to $name, and the NameNode behind it would survive its death" ;;
	esac
done
if [ "$mode" != kill ]; then
	for pid in $owners; do
		kill -s 0 "$pid" 2>/dev/null || verdict failed "not permitted to kill process $pid"
	done
	verdict killable $owners
fi
still_wanted
for pid in $owners; do
	kill -s KILL "$pid" 2>/dev/null || dead "$pid" || verdict failed "not permitted to kill process $pid"
done
for pid in $owners; do
	until dead "$pid"; do
		nap
	done
done
verdict killed $owners
