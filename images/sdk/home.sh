# Runs in a throwaway container of the base. Prints its user's home directory, and then `empty` if
# that holds only the files that the system gives to every user.
printf '\n%s\n' "$HOME"
cd "$HOME" && [ -r . ] || exit 0
for name in * .[!.]* ..?*; do
    [ -e "$name" ] || continue
    cmp -s "./$name" "/etc/skel/$name" || cmp -s "./$name" "/usr/share/base-files/dot$name" || exit 0
done
echo empty
