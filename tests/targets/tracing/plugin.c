/* A library that frees its caller's block, and gives back one from the function that -DWORK names.
 */
#include "../target.h"

#ifndef WORK
#define WORK work
#endif

OWN_FRAME static void *WORK(void)
{
    void *volatile block = malloc(77);
    return block;
}

void *run(void *block)
{
    free(block);
    free(strdup("from the C library"));
    void *volatile result = WORK();
    return result;
}
