/* spec.h: splits a prepared request into a sandbox's spec and the commands to run in it.
 * Runs in: the supervisor. Both borrow from the request, which must outlive them. */
#pragma once

#include "config/request.h"
#include "spec/command.h"

struct sandbox_spec spec_from_request(const struct request *request, const char *id);
void spec_free(struct sandbox_spec *spec);

/* The compiler's command, whose argv is empty unless the language is compiled. */
struct command spec_compile_command(const struct request *request);
struct command spec_run_command(const struct request *request);
/* Replaces init's bare "command not found" with the likely cause and fix for this request, and
 * returns -1. */
int spec_explain_missing(const struct request *request, const char *name, struct error *err);
