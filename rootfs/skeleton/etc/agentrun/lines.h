/* Makes stdout line-buffered, so that a program that a cap ends has shown what it printed.
 * It includes nothing, which leaves the program free to choose its feature macros. */
#pragma GCC system_header
extern void *agentrun_stdout __asm__("stdout");
extern int agentrun_setvbuf(void *, char *, int, __SIZE_TYPE__) __asm__("setvbuf");

__attribute__((constructor)) static void agentrun_buffer_lines(void) {
	agentrun_setvbuf(agentrun_stdout, 0, 1, 0);
}
