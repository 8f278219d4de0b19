#include "init/proxy/console.h"

#include <poll.h>
#include <string.h>

enum { TEXT_MAX = 4096, QUIET_MS = 200 };

void console_read(struct console *console) {
	char chunk[TEXT_MAX];
	const ssize_t size = read(console->pipe, chunk, sizeof chunk);
	if (size == 0)
		drop_fd(&console->pipe);
	if (size > 0 && console->text.size < TEXT_MAX)
		buffer_add(&console->text, chunk, (size_t)size);
}

const char *console_cause(struct console *console) {
	static const char *const marks[] = { "agentrun: ", "panic: ", "Kernel panic - ", "Error: " };
	struct buffer *text = &console->text;
	while (console->pipe >= 0 && text->size < TEXT_MAX &&
	       poll(&(struct pollfd){ console->pipe, POLLIN, 0 }, 1, QUIET_MS) > 0)
		console_read(console);
	const char *all = buffer_text(text), *line = all + strspn(all, "\r\n");
	for (size_t i = COUNT_OF(marks); i-- > 0;)
		if (strstr(all, marks[i]))
			line = strstr(all, marks[i]) + strlen(marks[i]);
	buffer_cut(text, (size_t)(line - all) + strcspn(line, "\r\n"));
	return line;
}
