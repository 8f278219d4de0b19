#include "sandbox/root/packages.h"

#include <glob.h>
#include <search.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "base/strlist.h"
#include "base/text/text.h"
#include "net/gateway/secrets/openssl.h"

/* Every database is text in which digests and paths stand between white space. */
struct packages {
	struct hsearch_data words;
	bool has_md5;
};

static void read_words(FILE *text, struct strlist *words) {
	auto_free char *line = NULL;
	for (size_t room = 0; getline(&line, &room, text) > 0;) {
		for (char *rest = line, *word; (word = strsep(&rest, " \t\n"));) {
			const size_t length = strlen(word);
			if (text_starts_with(word, "/etc/") ||
			    ((length == 32 || length == 64) && strspn(word, "0123456789abcdef") == length))
				strlist_add(words, word);
		}
	}
}

struct packages *packages_read(void) {
	struct packages *packages = xcheck(calloc(1, sizeof *packages));
	struct strlist words = { 0 };
	glob_t files = { 0 };
	glob("/var/lib/{dpkg/status,dpkg/info/*.md5sums,dpkg/info/*.list,pacman/local/*/files}",
	     GLOB_BRACE | GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		if (file) {
			read_words(file, &words);
			fclose(file);
		}
	}
	static const char query[] =
		"/usr/bin/rpm -qa --qf '[%{FILEDIGESTS} %{FILENAMES}\\n]' </dev/null 2>/dev/null";
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command, and the only way to read that database. */
	FILE *rpm = access("/var/lib/rpm", F_OK) < 0 ? NULL : popen(query, "re");
	if (rpm) {
		read_words(rpm, &words);
		pclose(rpm);
	}
	xcheck(hcreate_r(2 * words.count + 1, &packages->words) ? packages : NULL);
	for (size_t i = 0; i < words.count; i++)
		hsearch_r((ENTRY){ words.items[i], NULL }, ENTER, &(ENTRY *){ 0 }, &packages->words);
	packages->has_md5 = openssl_load(&(struct error){ 0 }) == 0;
	return packages;
}

static bool has_word(struct packages *packages, const char *word) {
	auto_free char *key = xstrdup(word);
	return hsearch_r((ENTRY){ key, NULL }, FIND, &(ENTRY *){ 0 }, &packages->words);
}

bool packages_ship(struct packages *packages, const char *path, const struct buffer *contents) {
	unsigned char md5[16];
	char hex[2 * sizeof md5 + 1];
	if (!contents || contents->size == 0)
		return has_word(packages, path);
	if (packages->has_md5 &&
	    openssl.EVP_Digest(contents->data, contents->size, md5, NULL, openssl.EVP_md5(), NULL) &&
	    has_word(packages, sodium_bin2hex(hex, sizeof hex, md5, sizeof md5)))
		return true;
	return has_word(packages, digest_of(contents->data, contents->size).hex);
}
