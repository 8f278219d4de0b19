#include "sandbox/channel.h"

int channel_send(int channel, const struct message *message, const struct parcel *parcel,
                 struct error *err) {
	if (parcel_send(channel, message, sizeof *message, parcel) < 0)
		return error_host(err, "send on the sandbox's channel");
	return 0;
}

int channel_receive(int channel, struct message *message, struct parcel *parcel,
                    struct error *err) {
	if (parcel_receive(channel, message, sizeof *message, parcel) < 0)
		return error_host(err, "receive on the sandbox's channel");
	return 0;
}
