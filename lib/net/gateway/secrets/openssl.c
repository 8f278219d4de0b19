#include "net/gateway/secrets/openssl.h"

#include <dlfcn.h>

#define LIBRARY "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#define RESOLVE(name) &&(*(void **)&openssl.name = dlsym(library, #name))

struct openssl openssl;

int openssl_load(struct error *err) {
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (!(library OPENSSL_FUNCTIONS(RESOLVE))) {
		error_set(err, ERROR_HOST, "cannot load OpenSSL: %s", dlerror());
		return error_hint(err,
		                  "install " LIBRARY ", which --secret, --allow-http and --ca-file need");
	}
	if (!openssl.OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL))
		return error_set(err, ERROR_HOST, "cannot start OpenSSL: %s", openssl_reason());
	return 0;
}

const char *openssl_reason(void) {
	const char *reason = openssl.ERR_reason_error_string(openssl.ERR_peek_error());
	return reason ? reason : "no reason given";
}
