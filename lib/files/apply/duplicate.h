/* duplicate.h: duplicates one of the caller's files in the cheapest way that the file systems
 * allow: a hard link, a reflink or a copy. A copy keeps the owner, mode, times and extended
 * attributes. */
#pragma once

/* A folder is duplicated empty, with u+rwx added. `copies` tracks inodes so that hard links stay
 * linked: start it as NULL, and free it with duplicate_forget. Returns -1 with errno set. */
int duplicate_node(int from, const char *from_name, int to, const char *to_name, void **copies);
void duplicate_forget(void **copies);
