/* Moves its code to other memory at the same address, as programs do to get huge pages. */
#include "../target.h"

#include <link.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

/* The linker can be told to give this section a segment of its own. */
#define APART __attribute__((section(".apart")))

OWN_FRAME APART static void inner(void)
{
    announce("ready");
    pause();
    KEEP_FRAME();
}

OWN_FRAME static void between(void)
{
    volatile char locals[300] = {0};
    inner();
    locals[0] = locals[1];
}

OWN_FRAME APART static void outer(void)
{
    between();
    KEEP_FRAME();
}

static void move(char *start, size_t size, int to_file)
{
    int fd = to_file ? memfd_create("text", 0) : -1;
    must(!to_file || ftruncate(fd, (off_t)size) == 0, "ftruncate");
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      to_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    must(copy != MAP_FAILED, "mmap");
    memcpy(copy, start, size);
    must(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0, "mprotect");
    must(mremap(copy, size, size, MREMAP_FIXED | MREMAP_MAYMOVE, start) == start, "mremap");
}

/* `data` is the mode: the program's code, or the C library's, and to which kind of memory. */
static int move_segments(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    if (strstr(data, "libc") ? !strstr(object->dlpi_name, "/libc.") : *object->dlpi_name)
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        Elf64_Addr start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        start = start / PAGE * PAGE + (strstr(data, "part") ? PAGE : 0);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            move((char *)start, (end - start + PAGE - 1) / PAGE * PAGE,
                 strstr(data, "file") != NULL);
    }
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        dl_iterate_phdr(move_segments, argv[1]);
    outer();
    KEEP_FRAME();
}
