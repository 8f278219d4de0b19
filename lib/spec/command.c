#include "spec/command.h"

#include "base/io/file.h"
#include "spec/wire.h"

void orders_pack(const struct request *request, struct buffer *bytes) {
	wire_add_list(bytes, 'c', &request->compile);
	wire_add_list(bytes, 'a', &request->argv);
	wire_add_list(bytes, 'e', &request->env);
}

void orders_unpack(const struct buffer *bytes, struct request *request) {
	request->compile = wire_list(bytes, 'c');
	request->argv = wire_list(bytes, 'a');
	request->env = wire_list(bytes, 'e');
}

int orders_write(const struct request *request, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	orders_pack(request, &bytes);
	auto_close int file = file_open_holding(bytes.data, bytes.size);
	return file < 0 ? error_host(err, "pass the command to the sandbox") : take_fd(&file);
}

int orders_read(int file, struct request *request, struct error *err) {
	auto_buffer struct buffer bytes = { 0 };
	if (file_read_all(file, SIZE_MAX, &bytes) < 0)
		return error_host(err, "read the command");
	orders_unpack(&bytes, request);
	return 0;
}
