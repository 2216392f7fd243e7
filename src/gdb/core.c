#include "gdb/core.h"

#include "arch/core_header.h"
#include "base/error.h"
#include "base/file.h"
#include "proc/memory_reservation.h"

#include <elf.h>
#include <string.h>
#include <sys/procfs.h>

struct PmCore {
    GByteArray *notes;
    GArray *regions; /* PmRegion */
};

PmCore *pm_core_create(void)
{
    PmCore *core = g_new(PmCore, 1);
    *core = (PmCore){g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(PmRegion))};
    return core;
}

void pm_core_destroy(PmCore *core)
{
    g_byte_array_unref(core->notes);
    g_array_unref(core->regions);
    g_free(core);
}

void pm_core_add_thread(PmCore *core, int tid, const PmRegisters *registers)
{
    struct elf_prstatus status = {.pr_pid = tid};
    PmKernelRegisters kernel = {0};
    pm_arch_to_kernel(registers, &kernel);
    memcpy(&status.pr_reg, &kernel, sizeof status.pr_reg);
    struct {
        Elf64_Nhdr header;
        char owner[8];
    } note = {{sizeof "CORE", sizeof status, NT_PRSTATUS}, "CORE"};
    g_byte_array_append(core->notes, (const guint8 *)&note, sizeof note);
    g_byte_array_append(core->notes, (const guint8 *)&status, sizeof status);
}

void pm_core_add_region(PmCore *core, const PmRegion *region)
{
    if (region->size > 0)
        g_array_append_val(core->regions, *region);
}

static GByteArray *build_headers(const PmCore *core)
{
    guint count = core->regions->len + 1;
    PmCoreHeader header = pm_core_header(count);
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (guint8 *)&header, sizeof header);
    Elf64_Phdr segment = {.p_type = PT_NOTE,
                          .p_offset = sizeof header + count * sizeof segment,
                          .p_filesz = core->notes->len};
    g_byte_array_append(bytes, (guint8 *)&segment, sizeof segment);
    for (guint i = 0; i < core->regions->len; i++) {
        const PmRegion *region = &g_array_index(core->regions, PmRegion, i);
        segment = (Elf64_Phdr){.p_type = PT_LOAD,
                               .p_flags = PF_R | PF_W,
                               .p_offset = segment.p_offset + segment.p_filesz,
                               .p_vaddr = region->start,
                               .p_filesz = region->size,
                               .p_memsz = region->size};
        g_byte_array_append(bytes, (guint8 *)&segment, sizeof segment);
    }
    return g_byte_array_append(bytes, core->notes->data, core->notes->len);
}

static guint64 size_of_regions(const PmCore *core)
{
    guint64 sum = 0;
    for (guint i = 0; i < core->regions->len; i++)
        sum += g_array_index(core->regions, PmRegion, i).size;
    return sum;
}

int pm_core_write(const PmCore *core, GError **error)
{
    if (core->regions->len + 1 >= PN_XNUM) {
        pm_fail(error, PM_ERROR_LIMIT, "the snapshot has too many stacks for GDB");
        return -1;
    }
    if (!pm_reserve(PM_MEMORY_OPTIONAL, size_of_regions(core))) {
        pm_fail(error, PM_ERROR_LIMIT, PM_NO_HEADROOM " for GDB");
        return -1;
    }
    g_autoptr(GByteArray) headers = build_headers(core);
    pm_autofd int fd = pm_memory_file(headers->data, headers->len, error);
    for (guint i = 0; fd >= 0 && i < core->regions->len; i++) {
        const PmRegion *region = &g_array_index(core->regions, PmRegion, i);
        if (!pm_write_all(fd, region->bytes, region->size)) {
            pm_fail_errno(error, "cannot write the snapshot for GDB");
            return -1;
        }
    }
    return g_steal_fd(&fd);
}
