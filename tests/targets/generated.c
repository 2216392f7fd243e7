/* Waits below code that it generated, and names that in a perf map if it is given an argument. */
#include "target.h"

#include <sys/mman.h>

OWN_FRAME static void callback(void)
{
    announce("ready");
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, #-16]!; mov x29, sp; sub sp, sp, x1; blr x0; and the way back */
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xcb2163ff, 0xd63f0000,
                                    0x910003bf, 0xa8c17bfd, 0xd65f03c0};
#else
    /* push rbp; mov rbp, rsp; sub rsp, rsi; call rdi; leave; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x29,
                                         0xf4, 0xff, 0xd7, 0xc9, 0xc3};
#endif
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    if (argc > 1) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        must(map != NULL, path);
        fprintf(map, "%lx 100 replaced\n%p %zx %s\n", (unsigned long)page, page, sizeof code,
                argv[1]);
        fclose(map);
    }
    ((void (*)(void (*)(void), long))page)(callback, 256);
    KEEP_FRAME();
    return 0;
}
