# Usage: capture-changes.sh COMMAND...
# Runs a command and gathers what it changed in /changes. The next stage copies only that, so a
# builder with no secret mounts leaves the credentials behind with this stage.
set -eu
export LC_ALL=C.UTF-8

# builder's own steps keep their scratch files in /tmp. A recipe's steps have another TMPDIR, and
# what they leave in /tmp stays in the image, as it does with the other builders.
case $TMPDIR in
/tmp/*) scratch=/tmp ;;
*) scratch=$TMPDIR ;;
esac

list() {
    find / -xdev -mindepth 1 \( -path /changes -o -path /run -o -path "$scratch" -o -path /proc \
        -o -path /sys -o -path /dev -o -path /etc/hosts -o -path /etc/hostname \
        -o -path /etc/resolv.conf \) -prune -o "$@" -printf '%P\0'
}

list | sort -z >"$TMPDIR/before"
touch "$TMPDIR/start"
sleep 0.1 # file times advance in ticks
"$@"

list -type d -cnewer "$TMPDIR/start" >"$TMPDIR/folders"
list ! -type d -cnewer "$TMPDIR/start" >"$TMPDIR/files"
list | sort -z | comm -z -23 "$TMPDIR/before" - >"$TMPDIR/removed"

mkdir /changes
cd /
xargs -0 -r cp --archive --link --parents -t /changes -- <"$TMPDIR/files"
tar -c --no-recursion --null -T "$TMPDIR/folders" | tar -x -C /changes
cp "$TMPDIR/removed" /changes/removed-files
echo 'cd / && xargs -0 -r rm -rf -- <removed-files && rm removed-files apply-removals.sh' \
    >/changes/apply-removals.sh
touch -d @1700000000 /changes/removed-files /changes/apply-removals.sh
