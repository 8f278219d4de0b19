#include "spec/command.h"

#include "spec/wire.h"

enum { TAG_ARGUMENT = 'a', TAG_VARIABLE = 'e', TAG_PATH = 'x', TAG_CWD = 'd' };

void command_encode(const struct command *command, struct buffer *bytes) {
	wire_add_list(bytes, TAG_ARGUMENT, &command->argv);
	wire_add_list(bytes, TAG_VARIABLE, &command->env);
	if (command->path)
		wire_add(bytes, TAG_PATH, command->path);
	if (command->cwd)
		wire_add(bytes, TAG_CWD, command->cwd);
}

struct command command_decode(const struct buffer *bytes) {
	return (struct command){
		.argv = wire_list(bytes, TAG_ARGUMENT),
		.env = wire_list(bytes, TAG_VARIABLE),
		.path = wire_text(bytes, TAG_PATH),
		.cwd = wire_text(bytes, TAG_CWD),
	};
}

void command_free(struct command *command) {
	strlist_free(&command->argv);
	strlist_free(&command->env);
	free(command->path);
	free(command->cwd);
}
