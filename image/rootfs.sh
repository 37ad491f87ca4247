#!/bin/sh
# rootfs.sh BINARY FOLDER: lays out all that the image holds, with this machine's libraries.
set -eu
binary=$1
root=$2
umask 022

install -D -m 755 "$binary" "$root/usr/local/bin/headcount"

# A static binary needs none.
libraries() {
    ldd "$1" 2>/dev/null | sed -n 's|^[^/]*\(/.*\) (0x.*|\1|p'
}
if ldd "$binary" 2>/dev/null | grep 'not found' >&2; then
    echo "$binary needs a library that this machine lacks" >&2
    exit 1
fi
{
    libraries "$binary"
    # Before 2.34, glibc loads these to resolve a name.
    libc=$(libraries "$binary" | grep '/libc\.so' || true)
    for module in "${libc%/*}/libnss_files.so.2" "${libc%/*}/libnss_dns.so.2"; do
        if [ -f "$module" ]; then
            echo "$module"
            libraries "$module"
        fi
    done
} | sort -u | while read -r library; do
    install -D -m 755 "$library" "$root$library"
done

# Where Mozilla's authorities lie apart, those that were added to this machine stay out.
mkdir -p "$root/etc/ssl/certs"
for source in /usr/share/ca-certificates/mozilla /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
    if [ -e "$source" ]; then
        find -L "$source" -type f | LC_ALL=C sort | xargs -d '\n' awk 1 >"$root/etc/ssl/certs/ca-certificates.crt"
        break
    fi
done
if [ ! -s "$root/etc/ssl/certs/ca-certificates.crt" ]; then
    echo "this machine has no CA certificates; install the package ca-certificates" >&2
    exit 1
fi

echo 'headcount:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'headcount:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
