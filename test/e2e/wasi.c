/* A WASI module for test_contract.py. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
	char typed[16] = "", given[16] = "";
	FILE *in = fopen("in", "r"), *out = fopen("/sandbox/out", "w");
	if (argc < 2 || !in || !out || scanf("%15s", typed) != 1 || fscanf(in, "%15s", given) != 1)
		exit(1);
	printf("%s %s %s %s %s\n", argv[1], getenv("X"), typed, given,
	       fopen("/etc/passwd", "r") || fopen("../etc/passwd", "r") ? "open" : "closed");
	exit(3);
}
