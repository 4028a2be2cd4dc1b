#!/bin/sh
# Prints the JVM option for class-data sharing, which shortens a start. Arguments: JAVA JAR ROLE.
#
# An archive fits only one JVM and one jar, so it cannot be shipped. A group lists the classes that it
# loads, and a later start turns that list into an archive in the background.
set -eu
java=$1 jar=$2 role=$3

# A list counts only if it has the class that shows real work. The shell uses the Replicat's archive.
kind=replicat proof=io/pgtrail/replicat/BatchChunk
if [ "$role" = extract ]; then kind=extract proof=io/pgtrail/extract/CaptureLoop; fi
cache=${CACHE_DIRECTORY:-$(dirname "$jar")/cache}
# shellcheck disable=SC2012 # The listing is only hashed.
archive=$cache/$kind.$(LC_ALL=C TZ=UTC ls -lLi "$jar" "$(command -v "$java")" 2>&1 | cksum | tr -d ' \t').jsa

option=-Xshare:auto
if [ -r "$archive" ] && [ -z "$(find "$jar" -newer "$archive")" ]; then
  option=-XX:SharedArchiveFile=$archive
elif mkdir -p "$cache" 2>/dev/null && [ -w "$cache" ]; then
  list=$(grep -ls "^$proof" "$cache/$kind".*.list | head -n 1)
  if [ -n "$(find "$cache" -name "$kind.*.classes" -mmin -10)" ]; then
    : # Another start is making the archive.
  elif [ -n "$list" ] && mv "$list" "$archive.$$.classes" 2>/dev/null; then
    (
      set +e
      rm -f "$cache/$kind".*.list "$cache/$kind".*.jsa
      # The list's last line may be half written.
      sed '$d' "$archive.$$.classes" >"$archive.$$.whole"
      nice "$java" -Xshare:dump -XX:+UseSerialGC -XX:SharedClassListFile="$archive.$$.whole" \
        -XX:SharedArchiveFile="$archive.$$.new" -cp "$jar" && mv -f "$archive.$$.new" "$archive"
      rm -f "$archive.$$".*
    ) </dev/null >/dev/null 2>&1 &
  elif [ "$role" = "$kind" ]; then
    option=-XX:DumpLoadedClassList=$cache/$kind.$(($$ % 16)).list
  fi
fi
printf '%s\n' "$option"
