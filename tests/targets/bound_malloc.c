/*
 * Holds 40 MB from malloc, after opening the libraries that its arguments name.
 * With -DLIBRARY it is a library that replaces malloc, and with -DFORWARD too, one that wraps it.
 */
#include "target.h"

#include <dlfcn.h>

#if defined FORWARD
void *malloc(size_t size)
{
    static void *(*next)(size_t size);
    next = next ?: (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
#elif defined LIBRARY
void *malloc(size_t size)
{
    static _Alignas(16) char pool[64 << 20];
    static size_t used;
    used += (size + 15) / 16 * 16;
    return pool + sizeof pool - used;
}

void free(void *block)
{
    (void)block;
}
#else
int main(int count, char **arguments)
{
    /* In a program at a fixed address, this makes its PLT entry malloc's address for all. */
    void *(*volatile allocate)(size_t size) = malloc;
    for (int i = 1; i < count; i++)
        if (!dlopen(arguments[i], RTLD_NOW | RTLD_GLOBAL))
            return 1;
    for (int i = 0; i < 10000; i++)
        allocate(4000);
    announce("ready");
    pause();
}
#endif
