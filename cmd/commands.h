/* commands.h: the subcommands. Each takes the words after its name and returns the exit status. */
#pragma once

#include <stdbool.h>

struct subcommand {
	const char *name;
	int (*run)(char *const *words);
	bool needs_output; /* it is useless if standard output is closed */
};

/* Ends with a zeroed row. */
extern const struct subcommand commands[];

int command_run(char *const *words);
int command_shell(char *const *words);
int command_batch(char *const *words);
int command_session(char *const *words);
int command_supervise(const char *name);
int command_apply(char *const *words);
int command_undo(char *const *words);
int command_doctor(char *const *words);
int command_image(char *const *words);
int command_mcp(char *const *words);
int command_policy(char *const *words);
int command_keygen(char *const *words);
int command_verify(char *const *words);
int command_completion(char *const *words);
int command_help(void);
int command_version(void);
