/* glibc's totals, blocks and caches, and the graph over them. The seeds are of real processes. */
#include "heap_queries.h"
#include "image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(FuzzImage) image = {0};
    if (fuzz_image_init(&image, data, size))
        fuzz_heap_queries(&image.target, TRUE);
    return 0;
}
