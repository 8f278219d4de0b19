#include "seccomp/ranges.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>

enum { HEAD = 3, EDGES_MAX = 250 }; /* A jump reaches 255 instructions. */

/* Ranges alternate: the one below the first edge is not allowed, the next is, and so on. */
struct tree {
	uint32_t edges[RANGES_NUMBERS + 1];
	size_t count, length;
	struct sock_filter steps[HEAD + EDGES_MAX + 1];
};

/* Emits a binary search over the ranges `first` to `last`, and returns the index of its first
 * instruction. For a single range, returns the final ALLOW or, to fall through, the index after
 * it. */
static size_t branch(struct tree *tree, size_t first, size_t last) {
	if (first == last)
		return HEAD + tree->count + (first % 2 == 0);
	const size_t at = tree->length++, edge = (first + last) / 2;
	const size_t below = branch(tree, first, edge), above = branch(tree, edge + 1, last);
	tree->steps[at] =
		(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, tree->edges[edge],
	                                 (uint8_t)(above - at - 1), (uint8_t)(below - at - 1));
	return at;
}

bool ranges_compile(const bool is_allowed[RANGES_NUMBERS], struct buffer *code) {
	struct tree tree = { .length = HEAD };
	for (uint32_t number = 0; number <= RANGES_NUMBERS; number++)
		if ((number < RANGES_NUMBERS && is_allowed[number]) != (tree.count % 2 == 1))
			tree.edges[tree.count++] = number;
	if (tree.count == 0 || tree.count > EDGES_MAX)
		return false;
	tree.steps[0] =
		(struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
	tree.steps[1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, seccomp_arch_native(),
	                                             0, (uint8_t)(tree.count + 2));
	tree.steps[2] =
		(struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	branch(&tree, 0, tree.count);
	tree.steps[tree.length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	buffer_add(code, tree.steps, tree.length * sizeof *tree.steps);
	return true;
}
