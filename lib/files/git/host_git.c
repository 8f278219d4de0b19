#include "files/git/host_git.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/strlist.h"

enum { GIT_TIMEOUT_MS = 10000 };

/* Times out after GIT_TIMEOUT_MS of silence: a repository's config can include a FIFO, on which git
 * would block forever. */
static bool read_to_end(int fd, size_t limit, struct buffer *into) {
	char chunk[8192];
	while (into->size <= limit && poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, GIT_TIMEOUT_MS) > 0) {
		const ssize_t size = read(fd, chunk, sizeof chunk);
		if (size <= 0)
			return size == 0;
		buffer_add(into, chunk, (size_t)size);
	}
	return false;
}

/* Runs git by absolute path, because the caller's PATH may include the workspace. */
bool host_git_run(const char *folder, const char *arguments, int input, size_t limit,
                  struct buffer *output) {
	const char *git =
		access("/usr/local/bin/git", X_OK) == 0 ? "/usr/local/bin/git" : "/usr/bin/git";
	auto_strlist struct strlist argv = { 0 };
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t child;
	if (access(git, X_OK) < 0)
		return true;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	strlist_split(&argv, "git -C", " ");
	strlist_add(&argv, folder);
	strlist_split(&argv, arguments, " ");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (input >= 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	else
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	const bool has_started = posix_spawn(&child, git, &actions, NULL, argv.items, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (has_started && !read_to_end(ends[0], limit, output))
		kill(child, SIGKILL);
	close(ends[0]);
	if (has_started)
		(void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return status == 0;
}
