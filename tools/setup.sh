#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing for a purpose. None of them starts a service.
set -eu

# Of "a|b", the first that the distribution has is installed.
packages_for() {
    case $1 in
    build)
        echo gcc g++ cmake ninja-build 'pkgconf|pkg-config' libglib2.0-dev libcurl4-openssl-dev libmicrohttpd-dev \
            libcsv-dev libpcre2-dev libsimdjson-dev libxxhash-dev libyaml-dev zlib1g-dev
        ;;
    sandbox) echo python3 openssl ca-certificates ;;
    package) echo dpkg-dev file ;;
    bench) echo libcmocka-dev ;;
    image) echo make ca-certificates ;;
    test)
        # Formatting and findings change between LLVM releases, so one release is preferred.
        echo libcmocka-dev 'clang-format-14|clang-format' 'clang-tidy-14|clang-tidy' shellcheck mypy python3-typeshed \
            python3-pytest python3-pytest-xdist python3-kubernetes python3-yaml git mandoc chromium zsh \
            'firefox-esr|firefox' python3-websocket
        # Node.js from its makers brings an npm of its own, with which Debian's conflicts.
        command -v npm >/dev/null || echo npm
        ;;
    *)
        echo "usage: $0 build|sandbox|package|bench|image|test..." >&2
        exit 2
        ;;
    esac
}

alternatives() {
    echo "$1" | tr '|' ' '
}

is_installed() {
    # shellcheck disable=SC2046
    dpkg-query --show --showformat='${db:Status-Status}\n' $(alternatives "$1") 2>/dev/null | grep -qx installed
}

first_available() {
    for name in $(alternatives "$1"); do
        if apt-cache show "$name" 2>/dev/null | grep -q '^Version'; then
            break
        fi
    done
    echo "$name"
}

wanted=$(for purpose; do packages_for "$purpose"; done)
if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install the equivalents of: $wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    is_installed "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    sudo=
elif command -v sudo >/dev/null; then
    sudo=sudo
else
    echo "Packages are missing, and there is no sudo. As root, run: $(realpath "$0") $*" >&2
    exit 1
fi

apt_get() {
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@" >/dev/null
}

echo "Installing with apt-get:$missing"
apt_get update || echo "Going on with the package lists as they are." >&2
chosen=
for package in $missing; do
    case $package in
    *'|'*) chosen="$chosen $(first_available "$package")" ;;
    *) chosen="$chosen $package" ;;
    esac
done
# shellcheck disable=SC2086
apt_get install --yes --no-install-recommends $chosen
