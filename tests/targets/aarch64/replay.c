/*
 * replay PROGRAM all|resting < SNAPSHOT: unwinds what record.c wrote, and prints it as folded text.
 * It is linked with arch/aarch64 and runs on any processor: it maps the program's code into
 * itself, and is its own target.
 */
#include "base/file.h"
#include "capture/thread.h"
#include "formats/folded.h"
#include "unwind/walk.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static gboolean map_code(const char *path)
{
    g_autoptr(PmElfFile) file = pm_elf_file_open(open(path, O_RDONLY));
    const GElf_Phdr *code = file ? pm_elf_file_segment(file, PT_LOAD) : NULL;
    return code && mmap(GSIZE_TO_POINTER(code->p_vaddr), code->p_filesz, PROT_READ | PROT_EXEC,
                        MAP_PRIVATE | MAP_FIXED_NOREPLACE, file->fd, 0) != MAP_FAILED;
}

static PmThread *read_snapshot(gboolean is_resting)
{
    g_autoptr(GString) snapshot = pm_read_all(STDIN_FILENO, G_MAXINT);
    PmKernelRegisters kernel;
    memcpy(&kernel, snapshot->str, sizeof kernel);
    PmThread *thread = pm_thread_create(1);
    pm_arch_from_kernel(&kernel, &thread->registers);
    if (is_resting)
        thread->registers.known = 1U << pm_arch.sp;
    gsize size = snapshot->len - sizeof kernel;
    thread->regions[0] = (PmRegion){thread->registers.value[pm_arch.sp], size,
                                    g_memdup2(snapshot->str + sizeof kernel, size)};
    return thread;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !map_code(argv[1]))
        return 1;
    PmThread *thread = read_snapshot(g_str_equal(argv[2], "resting"));
    g_autoptr(PmProcess) process = pm_process_open(getpid(), NULL);
    PmBinaries *binaries = pm_binaries_create(NULL);
    PmSpace *space = pm_space_create(process, binaries);
    pm_space_refresh(space, NULL);
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &thread->stack_memory, &thread->registers, &walk);

    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_WALL);
    const PmStack *stack = pm_frames_name(space, pool, NULL, walk.sites, walk.complete);
    pm_profile_add(profile, &(PmEntry){stack, NULL, 1, 1});
    g_autoptr(GString) out = g_string_new(NULL);
    pm_folded_write(out, profile, FALSE);
    fputs(out->str, stdout);
    pm_space_destroy(space);
    pm_binaries_destroy(binaries);
    pm_thread_destroy(thread);
    return 0;
}
