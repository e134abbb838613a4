# Usage: install-system.sh [--venv] PACKAGE...
#        install-system.sh --download 'PACKAGE...'...; puts what each list needs into /debs
#        install-system.sh --run COMMAND...; runs a command with these settings for apt
# apt's lists, downloads and settings all go to the step's temporary folder.
set -eu

venv=
if [ "$1" = --venv ]; then
    venv=/opt/venv
    shift
fi
if ! command -v apt-get >/dev/null; then
    echo "The base has no apt-get. Remove system_packages, or use a Debian or Ubuntu base." >&2
    exit 1
fi

mkdir -p "$TMPDIR/lists/partial" "$TMPDIR/cache/archives/partial"
export APT_CONFIG="$TMPDIR/apt.conf" DEBIAN_FRONTEND=noninteractive
cat >"$APT_CONFIG" <<CONF
Dir::State::lists "$TMPDIR/lists";
Dir::Cache "$TMPDIR/cache";
Dir::Etc::netrc "$TMPDIR/auth.conf";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Acquire::Retries "3";
Acquire::Languages "none";
Acquire::https::CaInfo "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}";
${BUILDER_APT_OPTIONS:-}
CONF

# The base names the mirror without its login, which apt then takes from this file.
printf '%s\n' "${BUILDER_DEBIAN_MIRROR:-}" "${BUILDER_DEBIAN_SECURITY_MIRROR:-}" |
    sed -nE 's|^([a-z]+://)([^:/]*):([^/]*)@([^/]+).*|machine \1\4 login \2 password \3|p' |
    bash -c 'while read -r line; do printf "%b\n" "${line//%/\\x}"; done' >"$TMPDIR/auth.conf"

# A token in the mirror's path is masked in the base, so apt gets a list with the real address.
if [ -n "${BUILDER_DEBIAN_MIRROR:-}" ] && grep -qsF '/***' /etc/apt/sources.list; then
    main=${BUILDER_DEBIAN_MIRROR%/}
    awk -v main="$main" -v security="${BUILDER_DEBIAN_SECURITY_MIRROR:-$main-security}" \
        '{ $2 = $3 ~ /-security$/ ? security : main } 1' /etc/apt/sources.list >"$TMPDIR/list"
    echo "Dir::Etc::sourcelist \"$TMPDIR/list\";" >>"$APT_CONFIG"
fi

if [ -f /run/builder/debs/Packages ]; then
    # builder has checked these files, and apt their signatures when they were fetched.
    echo "deb [trusted=yes] file:/run/builder/debs ./" >"$TMPDIR/list"
    echo "Dir::Etc { sourcelist \"$TMPDIR/list\"; sourceparts \"-\"; };" >>"$APT_CONFIG"
fi

if [ "$1" = --run ]; then
    shift
    exec "$@"
fi
apt-get -q update
if [ "$1" = --download ]; then
    shift
    for list in "$@"; do
        echo "$list" | xargs apt-get -q install -y --no-install-recommends --download-only
    done
    mkdir /debs
    cd /debs
    for file in "$TMPDIR"/cache/archives/*.deb; do
        [ -f "$file" ] || continue
        name=$(basename "$file" | tr % _) # apt would read it as an escape
        mv "$file" "$name"
        dpkg-deb --field "$name"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
            "$name" "$(stat -c %s "$name")" "$(sha256sum "$name" | cut -d' ' -f1)"
    done >Packages
    exit
fi
apt-get -q install -y --no-install-recommends "$@"
if [ -n "$venv" ]; then
    /usr/bin/python3 -m venv "$venv"
fi
