/* duplicate.h: gives one of the caller's files a second home, as cheaply as the file systems allow:
 * a hard link, a reflink or a copy. A copy has the owner, mode, times and extended attributes too.
 */
#pragma once

/* A folder comes without its contents, and open to its owner. `copies` starts as NULL, keeps hard
 * links together, and ends in duplicate_forget. Returns -1 with errno set. */
int duplicate_node(int from, const char *from_name, int to, const char *to_name, void **copies);
void duplicate_forget(void **copies);
