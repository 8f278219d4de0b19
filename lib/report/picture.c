#include "report/picture.h"

#include <string.h>

enum { SIDE_MAX = 8000 }; /* The lowest limit among the large providers. */

struct size {
	uint32_t width, height;
};

static bool skip(struct reader *in, const char *expected, size_t size) {
	return in->left >= size && memcmp(in->next, expected, size) == 0 && reader_take(in, size, NULL);
}

/* Each chunk is a length, a type, the data and a checksum. */
static bool read_png(struct reader in, struct size *size) {
	bool has_pixels = false;
	struct reader chunk;
	for (uint32_t length;
	     reader_number(&in, 4, &length) && reader_take(&in, length + (size_t)8, &chunk);) {
		if (skip(&chunk, "IEND", 4))
			return has_pixels;
		if (skip(&chunk, "IDAT", 4))
			has_pixels = true;
		else if (skip(&chunk, "IHDR", 4) && !(reader_number(&chunk, 4, &size->width) &&
		                                      reader_number(&chunk, 4, &size->height)))
			return false;
	}
	return false;
}

/* Each segment before the pixels is a marker, a length that counts itself, and the data. */
static bool read_jpeg(struct reader in, struct size *size) {
	enum { BASELINE = 0xffc0, PROGRESSIVE = 0xffc2, PIXELS = 0xffda };
	struct reader data;
	for (uint32_t marker, length; reader_number(&in, 2, &marker) &&
	                              reader_number(&in, 2, &length) && length >= 2 &&
	                              reader_take(&in, length - 2, &data);) {
		if (marker == PIXELS)
			return memmem(in.next, in.left, "\xff\xd9", 2) != NULL;
		if (marker >= BASELINE && marker <= PROGRESSIVE &&
		    !(reader_take(&data, 1, NULL) && reader_number(&data, 2, &size->height) &&
		      reader_number(&data, 2, &size->width)))
			return false;
	}
	return false;
}

struct picture picture_examine(struct reader file) {
	struct size size = { 0 };
	const bool is_png = skip(&file, "\x89PNG\r\n\x1a\n", 8);
	if (!is_png && !skip(&file, "\xff\xd8", 2))
		return (struct picture){ NULL, "it is no PNG or JPEG file" };
	const char *type = is_png ? "image/png" : "image/jpeg";
	if (!(is_png ? read_png : read_jpeg)(file, &size) || size.width == 0 || size.height == 0)
		return (struct picture){ type, "it is damaged or cut short" };
	if (size.width > SIDE_MAX || size.height > SIDE_MAX)
		return (struct picture){ type, "a side is over 8000 pixels; make a smaller copy" };
	return (struct picture){ type, NULL };
}
