# Usage: fetch-sdk.sh PACKAGE ARCHITECTURE SUITE COMPONENT [SHA256]
# Unpacks a vendor's package into /build/sdk, for a render that was given no --sdk.
set -eu

cd "$TMPDIR"
mkdir -p lists/partial cache/archives/partial none
echo "deb [trusted=yes] $BUILDER_SDK_MIRROR $3 $4" >sdk.list
export APT_CONFIG="$TMPDIR/apt.conf"
cat >"$APT_CONFIG" <<CONF
Dir::Etc { sourcelist "$TMPDIR/sdk.list"; sourceparts "$TMPDIR/none"; };
Dir::State { lists "$TMPDIR/lists"; status "/dev/null"; };
Dir::Cache "$TMPDIR/cache";
APT { Architecture "$2"; Architectures { "$2"; }; Sandbox::User "root"; };
Acquire::https::CaInfo "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}";
${BUILDER_APT_OPTIONS:-}
CONF

apt-get -q update || true
wanted=$1
if [ $# = 5 ]; then
    wanted=$1=$(apt-cache show "$1" | awk -v RS= "/SHA256: $5/" | sed -n 's/^Version: //p')
fi
if ! apt-get -q download "$wanted"; then
    echo "cannot get the vendor's SDK, $1. Render with --sdk FILE, or set BUILDER_SDK_MIRROR." >&2
    exit 1
fi
if [ $# = 5 ] && [ "$(sha256sum ./*.deb | cut -d' ' -f1)" != "$5" ]; then
    echo "The repository's $1 is not the one that is pinned. Render with --sdk FILE." >&2
    exit 1
fi
mkdir -p /build/sdk
dpkg-deb --extract ./*.deb /build/sdk
find /build/sdk -lname '/*' -exec sh -c 'ln -sfn "/build/sdk$(readlink "$1")" "$1"' sh {} \;
