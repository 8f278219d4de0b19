#include <criterion/criterion.h>
#include <string.h>

#include "filter_check.h"
#include "seccomp/filter_compile.h"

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
