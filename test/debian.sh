# shellcheck shell=sh
# Sourced: unpacks Debian packages into a folder, without installing anything on this machine.

# unpack_packages FOLDER ARCHITECTURE PACKAGE...
# A metapackage that ends in + stands for the one package that it depends on.
unpack_packages() (
	into=$1 architecture=$2
	shift 2
	[ ! -e "$into/.unpacked" ] || exit 0
	echo "unpacking into $into: $*" >&2
	state=$(mktemp -d)
	trap 'rm -rf "$state"' EXIT
	mkdir -p "$state/lists/partial" "$state/debs" "$into"
	: >"$state/status"
	cat >"$state/apt.conf" <<END
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Dir::State::Lists "$state/lists";
Dir::State::Status "$state/status";
Dir::Cache "$state";
END
	apt-get -c "$state/apt.conf" -qq update >&2 || echo "going on with the lists that came" >&2
	cd "$state/debs" || exit
	for package; do
		case $package in
		*+) package=$(apt-cache -c "$state/apt.conf" depends "${package%+}" |
			awk '$1 == "Depends:" { print $2; exit }') ;;
		esac
		echo "$package"
	done | xargs apt-get -c "$state/apt.conf" -qq download >&2 || exit
	for deb in *.deb; do
		dpkg-deb -x "$deb" "$into" || exit
	done
	: >"$into/.unpacked"
)
