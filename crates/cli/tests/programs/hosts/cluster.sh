#!/bin/sh
# cluster.sh SKEWLINE MPICH makes the hosts `head`, `a` and `b`, which last until the input ends.
# Run it as the first process of new namespaces, in the folder that the hosts are to share.
#
# Each host has its own network, name, pids, /tmp and home, and its own FUSE mount of that folder on
# /srv. The clocks of `a` and `b` are shifted. All see /run, where the binary and that
# prefix of MPICH are.
set -eu

become() {
    hostname "$1"
    ip link set lo up
    mount -t sysfs sysfs /sys
    mount -t tmpfs tmpfs /tmp
    mount -t tmpfs tmpfs /dev/shm
    bindfs /run/export /srv
    mkdir -m 700 /tmp/home
    cp -a /run/dot-ssh /tmp/home/.ssh
    dropbear -E -s -r /run/host-key -P /tmp/dropbear.pid -p "$1:22" 2>"/run/export/$1.ssh"
    touch "/run/$1.up"
}

if [ "$1" = --node ]; then
    become "$2"
    # Unlike `sleep`, a shell reaps the orphans.
    while :; do sleep 1000; done
fi

mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/mpich /run/export /run/dot-ssh
touch /run/skewline
mount --bind "$1" /run/skewline
mount --bind "$2" /run/mpich
mount --bind . /run/export
cd /run

printf '127.0.0.1 localhost\n10.0.0.1 head\n10.0.0.2 a\n10.0.0.3 b\n' >hosts
printf 'root:x:0:0::/tmp/home:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >passwd
mount --bind hosts /etc/hosts
mount --bind passwd /etc/passwd

dropbearkey -t ed25519 -f host-key >/dev/null 2>&1
ssh-keygen -q -t ed25519 -N '' -f dot-ssh/id_ed25519
cp dot-ssh/id_ed25519.pub dot-ssh/authorized_keys
printf 'StrictHostKeyChecking no\nLogLevel ERROR\n' >dot-ssh/config
chmod -R go= dot-ssh

ip link add eth0 type bridge
ip address add 10.0.0.1/24 dev eth0
ip link set eth0 up
number=2
for host in a b; do
    ip netns add $host
    ip link add to-$host master eth0 up type veth peer name eth0 netns $host
    ip -n $host address add 10.0.0.$number/24 dev eth0
    ip -n $host link set eth0 up
    nsenter --net=netns/$host unshare --uts --ipc --mount --pid --fork --mount-proc \
        --time --monotonic ${number}000 --boottime ${number}000 sh export/cluster.sh --node $host &
    number=$((number + 1))
done
until [ -e a.up ] && [ -e b.up ]; do sleep 0.05; done
become head
echo ready
cat >/dev/null
