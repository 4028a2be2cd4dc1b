#!/bin/sh
# Ends or restarts all processes of the package's home, for dpkg. Usage: maintain-groups.sh stop | restart
# Those that START or Manager has launched are no units, so systemctl alone would miss them.
set -u
home=/var/lib/pgtrail

as_owner() {
  (
    set -a
    # shellcheck disable=SC1091 # The file is the administrator's.
    [ ! -r /etc/default/pgtrail ] || . /etc/default/pgtrail
    cd "$home" && runuser -u pgtrail -- /usr/share/pgtrail/bin/pgtrail --home "$home"
  )
}

units() {
  if [ -d /run/systemd/system ]; then systemctl "$1" 'pgtrail-*.service'; fi
}

# Manager sorts first here, so that it restarts none of the others, and is there to start them again.
launched=$(for process in /proc/[0-9]*; do
  tr '\0' ' ' <"$process/cmdline" | sed -n "s,.* --home $home --background \([A-Za-z0-9_ ]*\)\$,\1\n,p"
done 2>/dev/null | sed 's/^manager/0 &/' | sort -u | sed 's/^0 //')

each() {
  [ -z "$launched" ] || printf '%s\n' "$launched" | sed "s/^/$1 /" | as_owner
}

# The groups of its AUTOSTART are to run under its unit's restrictions, so it has to start them first.
await_manager() {
  [ -d /run/systemd/system ] && systemctl -q is-active pgtrail-manager.service || return 0
  for _ in $(seq 30); do
    echo 'STATUS MANAGER' | as_owner | grep -q RUNNING && return 0
    sleep 1
  done
}

case $1 in
  stop)
    units stop
    each STOP
    ;;
  restart)
    each STOP
    units try-restart
    await_manager
    each START
    ;;
esac || echo "Not every group could be made to $1. pgtrail info all, as the user pgtrail, shows how they stand." >&2
