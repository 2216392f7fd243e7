/*
 * A small program whose debug information takes much memory to read: PADDING bytes more of
 * .debug_info, for the linker to compress, or ROWS more rows in the line table of its own unit.
 */
#include "target.h"

#define TEXT(number) QUOTED(number)
#define QUOTED(number) #number

#ifdef PADDING
/* A DWARF 4 unit of null entries. */
__asm__(".pushsection .debug_info, 1, \"\", %progbits\n"
        ".long 7 + " TEXT(PADDING) "\n.short 4\n.long 0\n.byte 8\n"
                                   ".zero " TEXT(PADDING) "\n"
                                                          ".popsection");
#endif

static inline __attribute__((always_inline)) void await_job(void)
{
    for (;;)
        pause();
}

OWN_FRAME static void serve(void)
{
    announce("ready");
#ifdef ROWS
    __asm__ volatile(".rept " TEXT(ROWS) " / 2\n.loc 1 1 1\nnop\n.loc 1 2 2\nnop\n.endr");
#endif
    await_job();
}

int main(void)
{
    serve();
    return 0;
}
