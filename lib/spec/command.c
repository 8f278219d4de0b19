#include "spec/command.h"

#include "spec/wire.h"

enum { TAG_ARGUMENT = 'a', TAG_VARIABLE = 'e', TAG_PATH = 'x' };

void command_encode(const struct command *command, struct buffer *bytes) {
	wire_add_list(bytes, TAG_ARGUMENT, &command->argv);
	wire_add_list(bytes, TAG_VARIABLE, &command->env);
	if (command->path)
		wire_add(bytes, TAG_PATH, command->path);
}

struct command command_decode(const struct buffer *bytes) {
	auto_strlist struct strlist paths = wire_list(bytes, TAG_PATH);
	return (struct command){
		.argv = wire_list(bytes, TAG_ARGUMENT),
		.env = wire_list(bytes, TAG_VARIABLE),
		.path = paths.count > 0 ? xstrdup(paths.items[0]) : NULL,
	};
}

void command_free(struct command *command) {
	strlist_free(&command->argv);
	strlist_free(&command->env);
	free(command->path);
}
