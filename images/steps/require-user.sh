# Usage: require-user.sh USER[:GROUP]
# Engines start a container for any number, but only for a name that the image knows.
set -eu

require() {
    case $2 in *[!0-9]*) ;; *) return 0 ;; esac
    ! grep -q "^$2:" "$3" || return 0
    printf '{"error": {"id": "bad-input", "where": "user", "message": "%s", "fix": "%s"}}\n' \
        "the image has no $1 called $2" "Create it in a step with \`${1}add $2\`, or give a number."
    exit 1
}

require user "${1%%:*}" /etc/passwd
case $1 in *:*) require group "${1#*:}" /etc/group ;; esac
