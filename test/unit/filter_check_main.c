#include "filter_check.h"

int main(void) {
	return filter_check() != 0;
}
