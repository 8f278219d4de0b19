/* rebuild.h: makes a folder of an overlay's lower layer renameable, by building it anew in the
 * upper one. An unprivileged overlay would answer EXDEV. Runs in: init, with no more rights than
 * the program, on a tree that the program can change meanwhile. */
#pragma once

/* The filter lets a renameat2 with this bit pass unasked. The kernel ignores the bit, and a program
 * that sets it only goes without the help. */
#define REBUILD_OWN_RENAME (1ULL << 32)

/* If it cannot be done, the folder stays as it was. */
void rebuild_folder(int parent, const char *name);
