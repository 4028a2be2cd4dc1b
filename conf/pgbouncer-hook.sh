#!/bin/sh
# A hook for CUTOVER that holds, repoints and releases the clients of one database of PgBouncer.
#
#   CUTOVER r1, FENCE, HOOK 'conf/pgbouncer-hook.sh /etc/pgbouncer/pgbouncer.ini shop postgresql://admin@127.0.0.1:6432/pgbouncer'
#
# The arguments are the file with the database's line, which this user must be able to write, the name of that line, and a login to
# PgBouncer's console, whose password belongs in .pgpass. CUTOVER adds the step, and says in PGTRAIL_HOST, PGTRAIL_PORT and
# PGTRAIL_DATABASE where the clients belong. Each step can be repeated.
set -eu
[ $# -eq 4 ] || { echo "Usage: $0 FILE NAME CONSOLE {pause | switch | resume}" >&2; exit 2; }
file=$1 name=$2 console=$3 step=$4

ask() { psql --no-psqlrc --no-password --quiet --no-align --dbname="$console" --command="$1"; }

# Prints a column of the database's row in SHOW DATABASES.
shown() {
  rows=$(ask 'SHOW DATABASES')
  printf '%s\n' "$rows" | NAME=$name awk -F '|' -v wanted="$1" '
    NR == 1 { for (i = 1; i <= NF; i++) if ($i == wanted) column = i }
    NR > 1 && $1 == ENVIRON["NAME"] { print $column; found = 1 }
    END { if (!found) { print "PgBouncer has no database " ENVIRON["NAME"] > "/dev/stderr"; exit 1 } }'
}

# Rewrites the host, port and dbname of the database's line, and keeps its other settings.
repoint() {
  rewritten=$(NAME=$name awk -v q="'" '
    function quoted(text) { gsub(q, q q, text); return q text q }
    /^[ \t]*\[/ { section = $0 }
    { key = $0; sub(/[ \t]*=.*/, "", key); sub(/^[ \t]*/, "", key) }
    key == ENVIRON["NAME"] && (section == "" || section ~ /\[databases\]/) {
      rest = " " substr($0, index($0, "=") + 1)
      gsub("[ \t]+(host|port|dbname)[ \t]*=[ \t]*((" q "[^" q "]*" q ")+|[^ \t]*)", "", rest)
      $0 = key " = host=" ENVIRON["PGTRAIL_HOST"] " port=" ENVIRON["PGTRAIL_PORT"] " dbname=" quoted(ENVIRON["PGTRAIL_DATABASE"]) rest
    }
    { print }' "$file")
  printf '%s\n' "$rewritten" >"$file"
  ask RELOAD
  [ "$(shown host):$(shown port)" = "$PGTRAIL_HOST:$PGTRAIL_PORT" ] || { echo "PgBouncer has not taken the line of $name from $file" >&2; exit 1; }
}

case $step in
  pause)
    [ -w "$file" ] || { echo "$file cannot be written" >&2; exit 1; }
    ask "PAUSE $name"
    ;;
  switch)
    repoint
    ;;
  resume)
    paused=$(shown paused)
    # A switch that has failed half way must not leave the clients on the wrong server.
    if grep -q "^$name = host=[^ ]* port=[0-9]* dbname='" "$file" && ! grep -qF "$name = host=$PGTRAIL_HOST port=$PGTRAIL_PORT dbname='$PGTRAIL_DATABASE'" "$file"; then repoint; fi
    [ "$paused" = 0 ] || ask "RESUME $name"
    ;;
  *)
    echo "There is no step $step" >&2
    exit 2
    ;;
esac
