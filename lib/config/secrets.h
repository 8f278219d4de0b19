/* secrets.h: the options of the credential broker, and what the program is told in their place.
 * Runs in: the supervisor. No error here quotes a value. */
#pragma once

#include "config/request.h"
#include "spec/secret_values.h"

/* NAME@HOST and NAME@HOST=COMMAND. `text` must outlive the network. */
int secrets_add_variable(struct network *network, const char *text, struct error *err);
int secrets_add_command(struct network *network, const char *text, struct error *err);
/* Gives the program its stand-ins, and points its TLS clients at the run's roots. */
int secrets_set_variables(struct request *request, struct error *err);
/* The check of secrets_set_variables alone: fails if the request would hand over a secret's value.
 */
int secrets_check_command(struct request *request, struct error *err);
