#include "corefile/writer/core_registers.h"

#include "capture/thread_pointer.h"
#include "corefile/layout.h"
#include "unwind/walk.h"

#include <unistd.h>

enum { SEARCH_BYTES_A_THREAD = 64 << 20 };

typedef struct {
    PmProcess process; /* a shallow copy, whose memory reads the core */
    int fd;
    const GArray *loads;
} DumpedProcess;

static gsize read_core(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const DumpedProcess *dumped = (const DumpedProcess *)memory;
    const PmCoreLoad *load = pm_ranges_find(dumped->loads, address);
    guint64 from = load ? address - load->range.start : 0;
    if (!load || from >= load->file_size)
        return 0;
    gssize got =
        pread(dumped->fd, buffer, MIN(size, load->file_size - from), (off_t)(load->offset + from));
    return (gsize)MAX(got, 0);
}

static void recover(PmSpace *space, const DumpedProcess *dumped, PmFrozenThread *thread)
{
    PmRegisters *registers = &thread->registers;
    if (!pm_register_known(registers, (guint)pm_arch.sp) ||
        pm_register_known(registers, (guint)pm_arch.fp))
        return;
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &dumped->process.memory, registers, &walk);
    *registers = walk.registers;
    PmDescriptorSearch search = {&dumped->process, pm_space_maps(space), SEARCH_BYTES_A_THREAD};
    if (thread->thread_pointer == 0)
        thread->thread_pointer = pm_descriptor_find(
            &search, thread->tid, registers->value[pm_arch.sp], &(PmDescriptor){0});
}

void pm_core_registers_recover(PmSpace *space, int fd, const GArray *loads, GArray *threads)
{
    DumpedProcess dumped = {*pm_space_process(space), fd, loads};
    dumped.process.memory.read = read_core;
    for (guint i = 0; i < threads->len; i++)
        recover(space, &dumped, &g_array_index(threads, PmFrozenThread, i));
}
