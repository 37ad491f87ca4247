#!/bin/sh
# container.sh ROOT UID:GID [VOLUME...] -- PROGRAM [ARGUMENT...]
#
# Does a container runtime's part, under `unshare --map-root-user --mount`: the program sees only
# ROOT, read-only, and has no capability. A volume is SOURCE:TARGET. The network is the machine's.
set -eu
root=$1
user=$2
shift 2
# The image's own PATH is for the program alone.
inner_path=$IMAGE_PATH
unset IMAGE_PATH

mount --bind "$root" "$root"
while [ "$1" != -- ]; do
    source=${1%:*}
    target=$root${1##*:}
    if [ -d "$source" ]; then mkdir -p "$target"; else touch "$target"; fi
    mount --bind -o ro "$source" "$target"
    shift
done
shift
mkdir -p "$root/proc"
mount --rbind /proc "$root/proc"
mount -o remount,bind,ro "$root"

unshare=$(command -v unshare)
PATH=$inner_path exec "$unshare" --map-user="${user%:*}" --map-group="${user#*:}" --root="$root" "$@"
