#include <fcntl.h>
#include <sys/resource.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/text/text.h"
#include "commands.h"
#include "init/guest/guest.h"
#include "print.h"
#include "service/session/client.h"

const struct subcommand commands[] = {
	{ "run", command_run, false },
	{ "shell", command_shell, false },
	{ "batch", command_batch, true },
	{ "session", command_session, false },
	{ "apply", command_apply, false },
	{ "undo", command_undo, false },
	{ "doctor", command_doctor, false },
	{ "image", command_image, false },
	{ "mcp", command_mcp, true },
	{ "policy", command_policy, true },
	{ "keygen", command_keygen, false },
	{ "verify", command_verify, false },
	{ "completion", command_completion, true },
	{ 0 },
};

/* Opens /dev/null on any of descriptors 0 to 2 that is closed. Otherwise one of the run's pipes
 * could get that number, and agentrun would print into it. */
static int open_standard_streams(void) {
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return -1;
	return 0;
}

static void allow_all_descriptors(void) {
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int dispatch(char *const *words, bool has_output) {
	if (words[0] && text_equal(words[0], "help"))
		return command_help();
	if (words[0] && words[1] && text_equal(words[0], CLIENT_SUPERVISOR_WORD))
		return command_supervise(words[1]);
	for (const struct subcommand *command = commands; command->name && words[0]; command++) {
		if (!text_equal(words[0], command->name))
			continue;
		if (command->needs_output && !has_output) {
			print_notice("standard output is closed, so the results would be lost; send it to a "
			             "file or a pipe");
			return EXIT_AGENTRUN_ERROR;
		}
		const bool wants_help = words[1] && text_has_word("-h --help", " ", words[1]);
		return wants_help ? command_help() : command->run(words + 1);
	}
	return command_run(words);
}

int main(int argc, char **argv) {
	if (argc == 3 && text_equal(argv[1], GUEST_WORD) && getpid() == 1)
		guest_main(argv[2]);
	allow_all_descriptors();
	const bool has_output = fcntl(STDOUT_FILENO, F_GETFD) >= 0 &&
	                        (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
	if (argc < 1 || open_standard_streams() < 0)
		return EXIT_AGENTRUN_ERROR;
	cancel_install();
	const int status = dispatch(argv + 1, has_output);
	cancel_pass_on();
	_exit(status); /* Nothing is buffered, and destructors only take time. */
}
