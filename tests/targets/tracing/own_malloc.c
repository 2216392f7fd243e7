/* An allocator that is linked into a program. It never reuses a block. */
#include <stdlib.h>

static _Alignas(16) char arena[128 << 20];
static size_t used;

void *malloc(size_t size)
{
    void *block = arena + used;
    used += size + 16 - size % 16;
    return block;
}

void *calloc(size_t nmemb, size_t size)
{
    void *volatile block = malloc(nmemb * size + 1);
    return block;
}

void free(void *ptr)
{
    (void)ptr;
}
