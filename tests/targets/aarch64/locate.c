/*
 * locate PROGRAM PID TID SP: prints where a sleeping thread's block of thread-locals is, by the
 * ABI's rule and by its vector. It is linked with arch/aarch64, and reads the memory of qemu,
 * which keeps a guest's addresses and thread IDs.
 */
#include "capture/thread_pointer.h"
#include "capture/tls.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    g_autoptr(PmElfFile) file = pm_elf_file_open(open(argv[1], O_RDONLY));
    g_autoptr(PmProcess) process = pm_process_open((int)strtol(argv[2], NULL, 0), NULL);
    g_autoptr(GString) text = pm_process_read_file(process, "maps");
    PmMaps *maps = pm_maps_parse(text->str);
    guint64 pointer = pm_descriptor_find(&(PmDescriptorSearch){process, maps, G_MAXINT},
                                         (int)strtol(argv[3], NULL, 0), strtoull(argv[4], NULL, 0),
                                         &(PmDescriptor){0});
    pm_maps_destroy(maps);
    const GElf_Phdr *block = pm_elf_file_segment(file, PT_TLS);
    PmPlace places[] = {
        {PM_PLACE_STATIC_TLS,
         pm_tls_executable_offset(block->p_vaddr, block->p_memsz, block->p_align)},
        {PM_PLACE_DYNAMIC_TLS, 0, PM_LIBC_GLIBC, 1},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++)
        printf("%p\n", GSIZE_TO_POINTER(pm_place_address(&places[i], &process->memory, pointer)));
    return 0;
}
