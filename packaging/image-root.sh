#!/bin/sh
# Fills a folder with all that the container image holds: the program, the libraries that it loads with their
# licences, the public certificate authorities and a user who is not root. Runs on Debian or Ubuntu.
set -eu
program=${1:?usage: $0 PROGRAM FOLDER}
root=${2:?usage: $0 PROGRAM FOLDER}
umask 022

copy() {
    mkdir -p "$root$(dirname "$1")"
    cp --dereference "$1" "$root$1"
}

install -D --strip "$program" "$root/usr/bin/muster"
install -D --mode=644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/muster/copyright"
copy /etc/ssl/certs/ca-certificates.crt
echo 'muster:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'muster:x:65532:' >"$root/etc/group"

libraries=$(ldd "$program" | grep -o '/[^ ]*')
set --
for library in $libraries; do
    copy "$library"
    case $library in
    */libc.so.*) # iconv loads these when a file is in UTF-16.
        gconv=/usr/lib/$(gcc -print-multiarch)/gconv
        copy "$gconv/gconv-modules"
        copy "$gconv/UTF-16.so"
        ;;
    esac
    # dpkg may know a file with or without /usr in front.
    set -- "$@" "*$(realpath "$library" | sed 's|^/usr||')"
done

# Vulnerability scanners read which packages an image was made of from here.
mkdir -p "$root/var/lib/dpkg/status.d"
for package in $(dpkg-query --search "$@" | sed -n 's/^\([^ ]*\): .*/\1/p' | sort -u); do
    dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/${package%:*}"
    if [ -e "/usr/share/doc/${package%:*}/copyright" ]; then
        copy "/usr/share/doc/${package%:*}/copyright"
    fi
done
copy /etc/os-release
