/* The input is a target's binary and its own debug file: on disk, and then only in memory. */
#include "fake_process.h"
#include "fuzz.h"

#include "runtime/frames.h"
#include "symbols/extents.h"
#include "symbols/lookup.h"
#include "symbols/relocations.h"
#include "tags/environment.h"
#include "tags/tag_finder.h"
#include "unwind/rule.h"

#include <sanitizer/asan_interface.h>
#include <unistd.h>

#define BIAS G_GUINT64_CONSTANT(0x10000000)
enum { MAX_ADDRESSES = 48, CODE_STEP = 5 };

/*
 * libdw fills up to 2 GiB for one large register number in an unwind table, which no caller can
 * prevent. It copes with being refused, whereas pmprof's own allocations still abort.
 */
const char *__asan_default_options(void)
{
    return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

/* Whatever a rule reads is there. */
static gsize read_anything(const PmMemory *memory G_GNUC_UNUSED, guint64 address, void *buffer,
                           gsize size)
{
    memset(buffer, (guint8)address, size);
    return size;
}

static void probe(PmSpace *space, guint64 address, GArray *sites)
{
    const PmRule *rule = pm_rule_find(space, address);
    PmRegisters frame = {.known = G_MAXUINT32, .pc = address}, caller;
    if (rule && pm_rule_apply(rule, &(PmMemory){read_anything}, &frame, &caller))
        g_assert_true(pm_register_known(&caller, (guint)pm_arch.sp));
    if (rule && !pm_rule_is_frameless(rule))
        pm_rule_solve_base(rule, 0, &frame);
    pm_space_function_start(space, address);
    g_array_append_val(sites, ((PmSite){.address = address}));
}

static gboolean read_relocation(const PmRelocation *relocation, void *bytes)
{
    *(gsize *)bytes += relocation->name ? strlen(relocation->name) : 0;
    return TRUE;
}

static void read_variables(PmSpace *space)
{
    char *names[] = {"shop::arm", "mode", "local", "level", "label:chars", NULL};
    PmTagFinder *finder = pm_tag_finder_create(space, names);
    const GArray *variables = pm_tag_finder_update(finder);
    for (guint i = 0; i < variables->len; i++) {
        const PmTagVariable *variable = &g_array_index(variables, PmTagVariable, i);
        const PmMemory *memory = &pm_space_process(space)->memory;
        guint64 address = pm_place_address(&variable->place, memory, BIAS), offset;
        static PmValue value;
        pm_value_read(memory, address, variable->type, &value);
        g_free(pm_value_text(&value, variable->type, NULL));
        g_free(pm_data_name(space, address, &offset));
    }
    pm_tag_finder_destroy(finder);
    g_free(pm_environment_get(space, "PMPROF_EXPERIMENT"));
}

static void examine(PmSpace *space, const PmModule *module)
{
    /* The file is mapped, so the sanitizer must be told where it ends. */
    const PmElfFile *file = pm_binary_file(module->binary);
    gsize slack G_GNUC_UNUSED = -file->size % (gsize)getpagesize();
    ASAN_POISON_MEMORY_REGION(file->bytes + file->size, slack);

    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(PmSite));
    g_autoptr(GArray) extents = pm_extents_build(file);
    for (guint i = 0; i < MIN(extents->len, MAX_ADDRESSES); i++)
        probe(space, module->bias + g_array_index(extents, PmRange, i).end - 1, sites);
    for (guint64 i = 0; i < MAX_ADDRESSES; i++)
        probe(space, pm_space_process(space)->entry_point + i * CODE_STEP, sites);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_assert_cmpuint(pm_frames_name(space, pool, NULL, sites, TRUE)->depth, >=, sites->len);
    pm_relocations_visit(file, module->bias, read_relocation, &(gsize){0});
    read_variables(space);
    ASAN_UNPOISON_MEMORY_REGION(file->bytes + file->size, slack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    g_autoptr(FakeProcess) fake = fake_process_create();
    fake_process_load(fake, data, size, BIAS);
    fake->process->entry_point = BIAS + header.e_entry;
    for (int round = 0; round < 2; round++, fake->can_open_mapped = FALSE) {
        PmBinaries *binaries = pm_binaries_create(NULL);
        PmSpace *space = pm_space_create(fake->process, binaries);
        g_assert_true(pm_space_refresh(space, NULL));
        const PmModule *module = pm_space_module(space, fake->process->entry_point);
        if (module && module->binary)
            examine(space, module);
        pm_space_destroy(space);
        pm_binaries_destroy(binaries);
    }
    return 0;
}
