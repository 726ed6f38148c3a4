#!/bin/sh
# Usage: inside.sh PACKAGES ARGUMENTS FOLDER...
# Runs the tarball's skewline in a root that has only the C library and libgcc_s from those folders.
set -eu
packages=$1 arguments=$2
shift 2
if [ ! -d root ]; then
    mkdir -p root/lib64 root/proc root/sys root/dev root/tmp root/lib
    ln -s ../lib64 root/lib/x86_64-linux-gnu
    for name in ld-linux-x86-64.so.2 libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libgcc_s.so.1; do
        for folder in "$@"; do
            [ ! -e "$folder/$name" ] || cp -L "$folder/$name" root/lib64
        done
    done
    tar xf "$packages"/*x86_64.tar.gz -C root --strip-components 1 --no-same-owner
fi
for folder in proc sys dev; do
    mount --rbind /$folder root/$folder
done
# shellcheck disable=SC2086
TMPDIR=/tmp exec /usr/sbin/chroot root /bin/skewline $arguments
