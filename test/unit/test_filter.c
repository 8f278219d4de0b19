#include <criterion/criterion.h>
#include <string.h>

#include "filter_check.h"
#include "seccomp/filter_compile.h"
#include "seccomp/prune.h"

Test(filter_tables, give_the_policys_answer_to_every_call_in_every_mode) {
	cr_assert_eq(filter_check(), 0);
}

Test(filter_tables, an_unknown_name_is_refused) {
	auto_strlist struct strlist allow = { 0 };
	auto_buffer struct buffer code = { 0 };
	struct error err;
	strlist_split(&allow, "read wirte", " ");
	cr_assert_eq(filter_compile(&(struct syscall_lists){ .allow = allow }, 0, &code, &err), -1);
	cr_assert_not_null(strstr(err.message, "wirte"));
}

/* Each block is a load, a mask and a test, and every jump lands on a block or on an answer. */
static void add_random_program(struct buffer *code, unsigned *seed) {
	enum { BLOCKS = 20, ANSWERS = 4 };
	for (unsigned left = BLOCKS - 1; left < BLOCKS; left--) {
		const unsigned word = (unsigned)rand_r(seed) % 4, mask = (unsigned)rand_r(seed) % 2 * 3;
		uint8_t jumps[2];
		for (size_t i = 0; i < COUNT_OF(jumps); i++) {
			const unsigned to = rand_r(seed) % 2 ? 0 : (unsigned)rand_r(seed) % (left + ANSWERS);
			jumps[i] = (uint8_t)(to <= left ? 3 * to : 2 * left + to);
		}
		const struct sock_filter block[] = {
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * word),
			BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)rand_r(seed) % 2, jumps[0], jumps[1]),
		};
		buffer_add(code, block, sizeof block);
	}
	for (unsigned answer = 0; answer < ANSWERS; answer++)
		buffer_add(code, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, answer),
		           sizeof(struct sock_filter));
}

static uint32_t answer_of(const struct buffer *code, unsigned args) {
	const struct filter filter = { (void *)code->data,
		                           (unsigned short)(code->size / sizeof *filter.code) };
	const struct seccomp_data call = { .args = { args, args >> 2, args >> 4, args >> 6 } };
	return filter_interpret(&filter, &call);
}

Test(filter_tables, pruning_changes_no_answer) {
	unsigned seed = 1;
	size_t dropped = 0, wrong = 0;
	for (int round = 0; round < 300; round++) {
		auto_buffer struct buffer whole = { 0 }, pruned = { 0 };
		add_random_program(&whole, &seed);
		buffer_add(&pruned, whole.data, whole.size);
		prune_filter(&pruned);
		dropped += whole.size - pruned.size;
		for (unsigned args = 0; args < 256; args++)
			wrong += answer_of(&whole, args) != answer_of(&pruned, args);
	}
	cr_assert_eq(wrong, 0);
	cr_assert_gt(dropped, 0);
}
