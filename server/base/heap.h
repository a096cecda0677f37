/* Keeps glibc from holding on to memory that large reviews have freed. */
#pragma once

/* Before the first thread. glibc would make eight heaps for each core, each with its own slack. */
void heap_share(void);
/* Gives free pages back to the system. It walks every heap, so it is for rare occasions. */
void heap_trim(void);
