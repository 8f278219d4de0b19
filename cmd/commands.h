/* commands.h: the subcommands. Each takes the words after its name and returns the exit status. */
#pragma once

int command_run(char *const *words);
int command_shell(char *const *words);
int command_apply(char *const *words);
int command_doctor(char *const *words);
int command_help(void);
int command_version(void);
