#!/bin/sh
# Runs a unit's command as systemd would, as far as files and privileges go. Usage: run-unit.sh FILE INSTANCE
# It must be called in a mount namespace of its own.
set -eu
unit=$1 instance=${2:-}
value() { sed -n "s/^$1=-\{0,1\}//p" "$unit"; }

cache=/var/cache/$(value CacheDirectory)
install -d -o "$(value User)" -g "$(value Group)" "$cache"
[ "$(value ProtectSystem)" = strict ]
findmnt -rno TARGET | grep -v '^/\(dev\|proc\|sys\)' | sort -u | while read -r mounted; do
  mount -o remount,bind,ro "$mounted" 2>/dev/null || true
done
for writable in "/var/lib/$(value StateDirectory)" "$cache" $(value ReadWritePaths); do
  mount --bind "$writable" "$writable"
  mount -o remount,bind,rw "$writable"
done
[ "$(value PrivateTmp)" != yes ] || mount -t tmpfs private /tmp
[ "$(value PrivateTmp)" = yes ] || [ ! -w /tmp ]
umask "$(value UMask)"
cd "$(value WorkingDirectory)"
# shellcheck disable=SC2046 # The command is split into words, as systemd splits it.
exec setpriv --reuid "$(value User)" --regid "$(value Group)" --clear-groups --no-new-privs --bounding-set -all \
  env -i PATH="$PATH" JAVA_OPTS="${JAVA_OPTS:-}" CACHE_DIRECTORY="$cache" "$(value Environment)" $(value ExecStart | sed "s/%i/$instance/")
