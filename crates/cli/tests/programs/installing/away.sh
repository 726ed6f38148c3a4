#!/bin/sh
# away.sh CHECKOUT SCRIPT, in new mount and network namespaces: runs the script as an ordinary user
# who cannot see the checkout. This folder is then /srv, and what is in /srv/fixed is read-only.
set -eu

ip link set lo up
mount --bind . /srv
mount --bind -o ro /srv/fixed /srv/fixed
mount -t tmpfs tmpfs "$1"
mount -t tmpfs tmpfs /tmp
cd /srv
unset XDG_CACHE_HOME LD_LIBRARY_PATH
export PATH=/usr/bin:/bin HOME=/nonexistent TMPDIR=/tmp
exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -ec "$2"
