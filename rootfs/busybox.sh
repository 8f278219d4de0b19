#!/bin/sh
# busybox.sh [NAME]: makes an image of Debian's static BusyBox and nothing else.
set -eu
# shellcheck source=rootfs/recipe.sh
. "$(dirname "$0")/recipe.sh"

# shellcheck disable=SC2016 # mmdebstrap's shell expands these
make_image "${1:-busybox}" --variant=extract --include=busybox-static \
	--extract-hook='cd "$1" && rm -rf usr/share && program=$(find bin/ usr/bin/ -name busybox -type f 2>/dev/null | head -n 1) &&
		for name in $("$program" --list); do [ -e "bin/$name" ] || ln -s "/$program" "bin/$name"; done'
