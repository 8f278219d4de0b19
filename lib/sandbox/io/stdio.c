#include "sandbox/io/stdio.h"

#include <fcntl.h>
#include <unistd.h>

void stdio_start(struct stdio *stdio, bool is_raw, size_t limit) {
	*stdio = (struct stdio){ .write_ends = { -1, -1 } };
	input_start(&stdio->input);
	output_start(&stdio->outputs[0], is_raw ? STDOUT_FILENO : -1, limit);
	output_start(&stdio->outputs[1], is_raw ? STDERR_FILENO : -1, limit);
}

int stdio_open_pipes(struct stdio *stdio, const struct host_identity *identity, struct error *err) {
	if (stdio->is_open)
		return 0;
	stdio->is_open = true;
	if (input_open_pipe(&stdio->input, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(stdio->outputs); i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_host(err, "make a pipe for the output");
		stdio->outputs[i].pipe = ends[0];
		stdio->write_ends[i] = ends[1];
		if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
			return error_host(err, "make a pipe for the output");
	}
	/* Only a pipe's owner can reopen it by a name such as /dev/stdout. */
	const int pipes[] = { stdio->input.pipe[0], stdio->write_ends[0], stdio->write_ends[1] };
	for (size_t i = 0; i < COUNT_OF(pipes) && !identity->is_callers; i++)
		if (fchown(pipes[i], identity->uid, identity->gid) < 0)
			return error_host(err, "hand the standard streams to the sandbox's user");
	return 0;
}

int stdio_open_terminal(struct stdio *stdio, int pty, struct error *err) {
	stdio->is_open = true;
	stdio->outputs[0].pipe = pty;
	if (input_open_pipe(&stdio->input, err) < 0)
		return -1;
	if (dup3(pty, stdio->input.pipe[1], O_CLOEXEC) < 0)
		return error_host(err, "connect the shell's pty");
	return terminal_take(&stdio->terminal, pty, -1, err);
}

int stdio_relay_terminal(struct stdio *stdio, int channel, struct start *start, struct error *err) {
	if (terminal_take(&stdio->terminal, -1, channel, err) < 0)
		return -1;
	start->modes = stdio->terminal.before;
	start->window = stdio->terminal.window;
	return 0;
}

void stdio_move(struct stdio *stdio, const struct pollfd slots[3]) {
	terminal_follow_size(&stdio->terminal);
	if (slots[STDIN_FILENO].revents)
		input_move(&stdio->input);
	for (size_t i = 0; i < COUNT_OF(stdio->outputs); i++)
		if (slots[STDOUT_FILENO + i].revents)
			output_move(&stdio->outputs[i]);
}

struct digest stdio_finish(struct stdio *stdio, int64_t deadline, struct stream_record *out,
                           struct stream_record *errors) {
	const struct digest taken = input_finish(&stdio->input);
	drop_fd(&stdio->write_ends[0]);
	drop_fd(&stdio->write_ends[1]);
	output_finish(&stdio->outputs[0], deadline, out);
	output_finish(&stdio->outputs[1], deadline, errors);
	terminal_restore(&stdio->terminal);
	return taken;
}
