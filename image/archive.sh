#!/bin/sh
# archive.sh BUILDAH BINARY ARCHIVE [FLAG...]: writes the Containerfile's image as an OCI archive.
#
# A folder stands in for the stage that compiles, so nothing is pulled and no container runs.
# The flags go to `buildah push`.
set -eu
# Left to itself, buildah would need newuidmap and a range in /etc/subuid. One user is enough here.
if [ "$(id -u)" != 0 ]; then
    # As `buildah unshare` does, this tells it that it is not the machine's root.
    _CONTAINERS_ROOTLESS_UID=$(id -u) _CONTAINERS_USERNS_CONFIGURED=done \
        exec unshare --map-root-user --mount "$0" "$@"
fi
buildah=$1
binary=$2
archive=$3
shift 3
here=$(dirname "$0")

version=$("$binary" --version)
name=headcount:${version##* }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$here/rootfs.sh" "$binary" "$work/build/rootfs"

# Neither the user's images nor the machine's settings play a part.
mkdir "$work/context"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$work/policy.json"
# buildah wants netavark even with no network to set up. conda-forge puts it beside buildah's folder.
cat >"$work/containers.conf" <<EOF
[engine]
helper_binaries_dir = ["\$BINDIR/../lib/podman", "/usr/libexec/podman", "/usr/lib/podman"]
[network]
network_config_dir = "$work/networks"
EOF
export CONTAINERS_CONF="$work/containers.conf" TMPDIR="$work" XDG_RUNTIME_DIR="$work"
in_store() {
    verb=$1
    shift
    "$buildah" --root "$work/store" --runroot "$work/run" --storage-driver vfs \
        "$verb" --quiet --signature-policy "$work/policy.json" "$@"
}
in_store build --pull=never --isolation chroot --timestamp 0 --build-context "build=$work/build" \
    --file "$here/../Containerfile" --tag "$name" "$work/context" >/dev/null
in_store push "$@" "$name" "oci-archive:$work/image.tar:localhost/$name"
mv "$work/image.tar" "$archive"
