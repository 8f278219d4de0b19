#include "sandbox/orders.h"

#include <string.h>

#include "base/file.h"

/* Each word is a letter for its list, its text, and a NUL. */
static void add_words(struct buffer *text, char letter, const struct strlist *list) {
	for (size_t i = 0; i < list->count; i++) {
		buffer_add(text, &letter, 1);
		buffer_add(text, list->items[i], strlen(list->items[i]) + 1);
	}
}

int orders_write(const struct request *request, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	add_words(&text, 'c', &request->compile);
	add_words(&text, 'a', &request->argv);
	add_words(&text, 'e', &request->env);
	auto_close int file = file_open_holding(text.data, text.size);
	return file < 0 ? error_host(err, "pass the command to the sandbox") : take_fd(&file);
}

int orders_read(int file, struct request *request, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	if (file_read_all(file, SIZE_MAX, &text) < 0)
		return error_host(err, "read the command");
	request->compile = request->argv = request->env = (struct strlist){ 0 };
	for (const char *word = text.data; word < text.data + text.size; word += strlen(word) + 1)
		strlist_add(*word == 'c'   ? &request->compile
		            : *word == 'a' ? &request->argv
		                           : &request->env,
		            word + 1);
	return 0;
}
