/*
 * Runs on AArch64. In the place that its argument names, it writes its own registers, in the
 * kernel's layout, and then its live stack to standard output.
 */
#include "../target.h"

#include <alloca.h>

static char *stack_top;

OWN_FRAME static void record(void)
{
    static unsigned long words[34];
#ifdef __aarch64__
    __asm__ volatile("stp x29, x30, [%0, 232]\n mov x9, sp\n adr x10, .\n stp x9, x10, [%0, 248]"
                     :
                     : "r"(words)
                     : "x9", "x10", "memory");
#endif
    fwrite(words, sizeof words, 1, stdout);
    fwrite((char *)words[31], (unsigned long)stack_top - words[31], 1, stdout);
    exit(0);
}

OWN_FRAME static void with_alloca(size_t size)
{
    char *unused = alloca(size);
    __asm__ volatile("" : : "r"(unused) : "memory");
    record();
    KEEP_FRAME();
}

static inline __attribute__((always_inline)) void inlined(void)
{
    with_alloca(300);
    KEEP_FRAME();
}

OWN_FRAME static void with_buffer(void)
{
    char unused[5000];
    __asm__ volatile("" : : "r"(unused) : "memory");
    inlined();
}

OWN_FRAME static int compare(const void *a, const void *b)
{
    with_buffer();
    return a != b;
}

OWN_FRAME static void sort(void)
{
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    (void)argc;
    stack_top = (char *)argv;
    sort();
    KEEP_FRAME();
    return 1;
}
