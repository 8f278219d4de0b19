/* secrets.h: the options of the credential broker, and what the program is told in their place.
 * Runs in: the supervisor. No error here quotes a value. */
#pragma once

#include "config/request.h"

enum { SECRET_MIN = 4, SECRET_MAX = 16384 };

/* NAME@HOST and NAME@HOST=COMMAND. `text` must outlive the network. */
int secrets_add_variable(struct network *network, const char *text, struct error *err);
int secrets_add_command(struct network *network, const char *text, struct error *err);
/* Gives the program its stand-ins, and points its TLS clients at the run's roots. */
int secrets_set_variables(struct request *request, struct error *err);

/* The length of a value less its final line end and spaces. */
size_t secrets_trim(const char *value, size_t size);
/* Why a trimmed value cannot be used, or NULL. */
const char *secrets_fault(const char *value, size_t size);
bool secrets_cover(const struct secret *secret, const struct destination *place);
/* Wipes the values from this process's environment. */
void secrets_forget(const struct network *network);
/* How many of the bytes come before any secret's value, or before what may be the start of one that
 * goes on past their end. *whole is the secret if all of its value is there, and otherwise NULL. */
size_t secrets_find(const struct network *network, const char *bytes, size_t size,
                    const struct secret **whole);
