# shellcheck shell=sh
# Sourced by the recipes: builds with mmdebstrap, which needs no root, and imports the result.
# On Debian the image is of the host's release and mirrors, and elsewhere of Debian's stable one.

# make_image NAME MMDEBSTRAP_OPTION...
make_image() {
	name=$1
	shift
	command -v mmdebstrap >/dev/null || { echo "install mmdebstrap first" >&2 && exit 1; }
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	set -- mmdebstrap "$@"
	[ "$(id -u)" != 0 ] || set -- unshare --mount "$@" # Root's mounts would be the host's.
	if grep -qx ID=debian /etc/os-release; then
		# shellcheck disable=SC2016 # apt expands these
		apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
			'Created-By: Packages' | sort -u |
			"$@" --quiet "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$work/image.tar" -
	else
		"$@" --quiet stable "$work/image.tar" </dev/null
	fi
	"${AGENTRUN:-agentrun}" image import "$name" "$work/image.tar"
}
