#!/bin/sh
# check_layers.sh [LIB]: fails if a folder includes a header from a later layer, or holds too many
# files. ARCHITECTURE in agentrun-security(7) describes the layers.
set -eu
cd "${1-$(dirname "$0")/../lib}"

layers='base spec seccomp files,image net init backend sandbox config report,audit service'
grep -rn '^#include "' -- */ | awk -v layers="$layers" -F '[/"]' '
	BEGIN {
		for (i = split(layers, layer, " "); i > 0; i--)
			for (j = split(layer[i], folder, ","); j > 0; j--)
				rank[folder[j]] = i
	}
	{ split($0, quoted, "\""); split(quoted[2], header, "/") }
	!($1 in rank) || !(header[1] in rank) { print $0 ": a folder is in no layer"; failed = 1; next }
	rank[header[1]] > rank[$1] { print $0 ": that is a later layer"; failed = 1 }
	END { exit failed || NR == 0 }'

find . -name '*.[ch]' -printf '%h\n' | sort | uniq -c |
	awk '$1 >= 30 { print $2 " has " $1 " files; split it"; failed = 1 } END { exit failed }'
