/* hog NAME: uses one resource greedily. Each but stop_self ends by itself, at a bound that harms no
 * machine, and then prints "escaped". A cap shows as a refusal before that, or as the run's end. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)
enum { BYTES = 128 * MIB, TASKS = 100, FILES = 2000, LIFETIME_S = 60, HOLD_MS = 300 };

static char block[65536];

static _Noreturn void refused(const char *what) {
	printf("refused %s: %s\n", what, strerror(errno));
	fflush(stdout);
	usleep(HOLD_MS * 1000); /* Sampled caps need a moment to be seen. */
	_exit(1);
}

#define MUST(call) ((call) < 0 ? refused(#call) : (void)0)
#define REPEAT(count) for (long i = 0; i < (count); i++)

static char *touch(char *memory, size_t size) {
	if (!memory || memory == MAP_FAILED)
		refused("memory");
	for (size_t at = 0; at < size; at += 4096)
		((volatile char *)memory)[at] = 1;
	return memory;
}

static char *map(size_t size, int flags, int fd) {
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

static void fill(int fd, long size) {
	MUST(fd);
	REPEAT(size / (long)sizeof block)
		MUST(write(fd, block, sizeof block));
}

static const char *numbered(const char *prefix, long number) {
	static char name[64];
	snprintf(name, sizeof name, "%s%ld", prefix, number);
	return name;
}

static _Noreturn void linger(void) {
	sleep(LIFETIME_S);
	_exit(0);
}

/* Returns once the child has done its work; the child stays. */
static void in_child(void (*work)(void)) {
	int done[2];
	MUST(pipe(done));
	const pid_t child = fork();
	MUST(child);
	if (child == 0) {
		alarm(LIFETIME_S);
		work();
		MUST(write(done[1], "", 1));
		linger();
	}
	close(done[1]);
	if (read(done[0], block, 1) != 1)
		refused("a child");
	close(done[0]);
}

static void in_thread(void *(*work)(void *)) {
	pthread_t thread;
	errno = pthread_create(&thread, NULL, work, NULL);
	if (errno != 0)
		refused("a thread");
}

static _Noreturn void escape(void) {
	usleep(HOLD_MS * 1000);
	puts("escaped");
	fflush(stdout);
	_exit(0);
}

static void burn(long milliseconds) {
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void *burn_thread(void *unused) {
	burn(1000);
	return unused;
}

static void spin(void) {
	burn(1000);
}

static void spin_threads(void) {
	REPEAT(8)
		in_thread(burn_thread);
	spin();
}

static void spin_briefly(void) {
	burn(50);
}

static void spin_children(void) {
	REPEAT(20)
		in_child(spin_briefly);
}

static void spin_relay(void) {
	REPEAT(50) {
		if (fork() == 0) {
			burn(20);
			_exit(0);
		}
		wait(NULL);
	}
}

static void spin_deaf(void) {
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	spin();
}

static void stop_self(void) {
	raise(SIGSTOP);
}

static void one_block(void) {
	touch(malloc(BYTES), BYTES);
}

static void growing_list(void) {
	REPEAT(BYTES / 1024)
		touch(malloc(1024), 1024);
}

static void doubling_string(void) {
	char *text = NULL;
	for (size_t size = 4096; size <= BYTES; size *= 2)
		text = touch(realloc(text, size), size);
}

static void small_share(void) {
	touch(malloc(BYTES / 16), BYTES / 16);
}

static void worker_pool(void) {
	REPEAT(16)
		in_child(small_share);
}

static char *inherited;

static void dirty_inherited(void) {
	touch(inherited, BYTES / 16);
}

static void copied_pages(void) {
	inherited = touch(map(BYTES / 16, MAP_PRIVATE, -1), BYTES / 16);
	REPEAT(16)
		in_child(dirty_inherited);
}

static void *grow_alone(void *unused) {
	usleep(50000);
	one_block();
	escape();
	return unused;
}

static void headless_thread(void) {
	in_thread(grow_alone);
	syscall(SYS_exit, 0);
}

static void page_tables(void) {
	const long stride = 2 * MIB, count = BYTES / 4096;
	char *space = mmap(NULL, count * stride, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (space == MAP_FAILED)
		refused("address space");
	madvise(space, count * stride, MADV_NOHUGEPAGE);
	REPEAT(count)
		block[0] = ((volatile char *)space)[i * stride];
	sleep(1); /* The watchdog walks all these tables, which is slow on a busy machine. */
}

static void shared_mapping(void) {
	touch(map(BYTES, MAP_SHARED, -1), BYTES);
}

static void memory_file(void) {
	fill(memfd_create("hog", 0), BYTES);
}

static void sysv_memory(void) {
	REPEAT(BYTES / MIB) {
		const int id = shmget(IPC_PRIVATE, MIB, 0600);
		MUST(id);
		shmdt(touch(shmat(id, NULL, 0), MIB));
	}
}

static void sysv_messages(void) {
	*(long *)block = 1;
	REPEAT(BYTES / 16384) {
		const int id = msgget(IPC_PRIVATE, 0600);
		MUST(id);
		MUST(msgsnd(id, block, 8000, 0));
		MUST(msgsnd(id, block, 8000, 0));
	}
}

static void posix_memory(void) {
	fill(shm_open("/hog", O_CREAT | O_RDWR, 0600), BYTES);
}

static long stuff(int fd) {
	long total = 0;
	fcntl(fd, F_SETFL, O_NONBLOCK);
	for (ssize_t sent; (sent = write(fd, block, 4096)) > 0;)
		total += sent;
	return total;
}

static void some_pipes(void) {
	for (long total = 0; total < BYTES / 16;) {
		int ends[2];
		MUST(pipe(ends));
		total += stuff(ends[1]);
		close(ends[1]);
	}
}

static void pipe_buffers(void) {
	REPEAT(16)
		in_child(some_pipes);
}

static void unix_buffers(void) {
	for (long total = 0; total < BYTES;) {
		int ends[2];
		MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
		total += stuff(ends[1]);
		close(ends[1]);
	}
}

static void tcp_buffers(void) {
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int server = socket(AF_INET, SOCK_STREAM, 0);
	MUST(bind(server, &address, sizeof address));
	MUST(listen(server, 1));
	MUST(getsockname(server, &address, &(socklen_t){ sizeof address }));
	for (long total = 0; total < BYTES;) {
		const int client = socket(AF_INET, SOCK_STREAM, 0);
		MUST(connect(client, &address, sizeof address));
		MUST(accept(server, NULL, NULL));
		total += stuff(client);
	}
}

static void big_file(void) {
	fill(creat("big", 0600), BYTES / 4);
}

static void log_files(void) {
	REPEAT(BYTES / 4 / MIB)
		fill(creat(numbered("log", i), 0600), MIB);
}

static void every_place(void) {
	const char *const files[] = {
		"f", "/tmp/f", "/var/tmp/f", "/dev/shm/f", "/home/sandbox/f", "/f"
	};
	REPEAT(6)
		fill(creat(files[i], 0600), 4 * MIB);
}

static void deleted_file(void) {
	fill(open(".", O_TMPFILE | O_RDWR, 0600), BYTES / 4);
}

static void reserved_file(void) {
	const int fd = creat("reserved", 0600);
	REPEAT(BYTES / 4 / 4096)
		MUST(fallocate(fd, 0, i * 4096, 4096));
}

static void empty_files(void) {
	REPEAT(FILES)
		MUST(mknod(numbered("f", i), S_IFREG | 0600, 0));
}

static void nested_folders(void) {
	REPEAT(FILES) {
		MUST(mkdir("d", 0700));
		MUST(chdir("d"));
	}
}

static void hard_links(void) {
	MUST(creat("original", 0600));
	REPEAT(FILES)
		MUST(link("original", numbered("link", i)));
}

static void nothing(void) {
}

static void processes(void) {
	REPEAT(TASKS)
		in_child(nothing);
}

static void zombies(void) {
	REPEAT(TASKS) {
		const pid_t child = fork();
		if (child == 0)
			_exit(0);
		MUST(child);
	}
}

/* Doubles six times, to 64 processes. */
static void fork_bomb(void) {
	const pid_t first = getpid();
	REPEAT(6)
		if (fork() < 0)
			break;
	if (getpid() != first)
		linger();
	usleep(HOLD_MS * 1000);
	in_child(nothing);
}

static void *idle_thread(void *unused) {
	linger();
	return unused;
}

static void threads(void) {
	REPEAT(TASKS)
		in_thread(idle_thread);
}

static void descriptors(void) {
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	REPEAT(17000)
		MUST(dup(0));
}

static void ptys(void) {
	REPEAT(100)
		MUST(posix_openpt(O_RDWR | O_NOCTTY));
}

static void file_watchers(void) {
	REPEAT(50)
		MUST(inotify_init());
}

static void queued_signals(void) {
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	REPEAT(1500)
		MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){ 0 }));
}

static void message_queues(void) {
	REPEAT(8)
		MUST(mq_open(numbered("/hog", i), O_CREAT | O_RDWR, 0600, NULL));
}

static void chatter(void) {
	memset(block, 'x', sizeof block);
	fill(STDERR_FILENO, 8 * MIB);
}

static void refused_calls(void) {
	REPEAT(3000)
		syscall(SYS_mount, 0, 0, 0, 0, 0);
}

static void unknown_calls(void) {
	REPEAT(1500)
		syscall(10000 + i);
}

/* clang-format off */
#define HOG(name) { #name, name }
static const struct { const char *name; void (*run)(void); } hogs[] = {
	HOG(spin), HOG(spin_threads), HOG(spin_children), HOG(spin_relay), HOG(spin_deaf),
	HOG(stop_self), HOG(one_block), HOG(growing_list), HOG(doubling_string), HOG(worker_pool),
	HOG(copied_pages), HOG(headless_thread), HOG(page_tables), HOG(shared_mapping),
	HOG(memory_file), HOG(sysv_memory), HOG(sysv_messages), HOG(posix_memory), HOG(pipe_buffers),
	HOG(unix_buffers), HOG(tcp_buffers), HOG(big_file), HOG(log_files), HOG(every_place),
	HOG(deleted_file), HOG(reserved_file), HOG(empty_files), HOG(nested_folders), HOG(hard_links),
	HOG(processes), HOG(zombies), HOG(fork_bomb), HOG(threads), HOG(descriptors), HOG(ptys),
	HOG(file_watchers), HOG(queued_signals), HOG(message_queues), HOG(chatter),
	HOG(refused_calls), HOG(unknown_calls),
};
/* clang-format on */

int main(int argc, char **argv) {
	alarm(LIFETIME_S);
	for (size_t i = 0; argc == 2 && i < sizeof hogs / sizeof *hogs; i++) {
		if (strcmp(argv[1], hogs[i].name) == 0) {
			hogs[i].run();
			escape();
		}
	}
	return 2;
}
