/* However a client's first bytes are cut, no shorter part gives another name or lets TLS by. */
#include "net/gateway/sniff.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	for (int is_web_port = 0; is_web_port < 2; is_web_port++) {
		struct destination whole = { 0 }, part = { 0 };
		const enum sniffed found = sniff((struct reader){ data, size }, is_web_port, &whole);
		const size_t cut = size > 0 ? data[size - 1] * size / 256 : 0;
		const enum sniffed early = sniff((struct reader){ data, cut }, is_web_port, &part);
		require(size < SNIFF_MAX || found > SNIFF_PART_OF_HELLO);
		require(early <= SNIFF_PART_OF_HELLO || early == found || (!is_web_port && data[0] != 22));
		require(early != SNIFF_HELLO || strcmp(whole.name, part.name) == 0);
		require(early != SNIFF_UNDECIDED || cut == 0 || found != SNIFF_HELLO);
		require(early != SNIFF_OTHER || found != SNIFF_HTTP || cut >= SNIFF_MAX);
	}
	return 0;
}
