#!/bin/sh
# datascience.sh [NAME]: makes an image of Debian's Python, with its usual libraries for data.
set -eu
# shellcheck source=rootfs/recipe.sh
. "$(dirname "$0")/recipe.sh"

make_image "${1:-datascience}" --variant=essential --dpkgopt='path-exclude=/usr/share/doc/*' \
	--include=python3,python3-numpy,python3-pandas,python3-scipy,python3-sklearn \
	--include=python3-matplotlib,python3-openpyxl,python3-requests,ca-certificates,tzdata
