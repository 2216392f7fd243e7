/* Fills jemalloc's or tcmalloc's heap, prints that allocator's own totals as JSON, and waits. */
#include "target.h"

#ifdef USE_jemalloc
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

static size_t figure(const char *name)
{
    size_t epoch = 1, value, size = sizeof value;
    must(mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) == 0 &&
             mallctl(name, &value, &size, NULL, 0) == 0,
         name);
    return value;
}

#define IN_USE figure("stats.allocated")
#define SYSTEM figure("stats.mapped")
#else
int MallocExtension_GetNumericProperty(const char *name, size_t *value);

static size_t figure(const char *name)
{
    size_t value;
    must(MallocExtension_GetNumericProperty(name, &value), name);
    return value;
}

#define IN_USE figure("generic.current_allocated_bytes")
#define SYSTEM (figure("generic.heap_size") - figure("tcmalloc.pageheap_unmapped_bytes"))
#endif

static void *volatile kept;

int main(void)
{
    for (int i = 0; i < 30000; i++)
        kept = malloc(1024);
    announce("heap"); /* stdio allocates its buffer */
    size_t in_use = IN_USE;
    printf("{\"in_use\": %zu, \"system\": %zu}\n", in_use, SYSTEM);
    announce("ready");
    for (;;)
        pause();
}
