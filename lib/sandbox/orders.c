#include "sandbox/orders.h"

#include "base/file.h"
#include "base/tagged.h"

int orders_write(const struct request *request, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	tagged_add_list(&text, 'c', &request->compile);
	tagged_add_list(&text, 'a', &request->argv);
	tagged_add_list(&text, 'e', &request->env);
	auto_close int file = file_open_holding(text.data, text.size);
	return file < 0 ? error_host(err, "pass the command to the sandbox") : take_fd(&file);
}

int orders_read(int file, struct request *request, struct error *err) {
	auto_buffer struct buffer text = { 0 };
	if (file_read_all(file, SIZE_MAX, &text) < 0)
		return error_host(err, "read the command");
	request->compile = tagged_list(&text, 'c');
	request->argv = tagged_list(&text, 'a');
	request->env = tagged_list(&text, 'e');
	return 0;
}
