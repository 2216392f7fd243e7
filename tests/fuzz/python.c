/*
 * The input is a header, and then the memory of a CPython process, with `_PyRuntime` at its start
 * and a thread's C stack at its end.
 */
#include "fake_process.h"
#include "fuzz.h"

#include "runtime/python/python.h"

enum { BASE = 0x10000, MEMORY_BYTES = 8192, STACK_BYTES = 512, THREAD_POINTER = 0x77 };
enum { CODE_TYPE = 0xc0, FUNCTION_TYPE = 0xf0, DICT_TYPE = 0xd0, EVAL_LOOP_BYTES = 256 };

typedef struct {
    guint8 minor, captures;
    guint8 keeps_native, is_whole;
    guint16 changed; /* the byte that changes between the last stop and its merge */
    struct {
        guint16 address, sp;
    } sites[4];
    guint16 unused;
} Header;

static GArray *sites_of(const Header *header)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(PmSite));
    for (gsize i = 0; i < G_N_ELEMENTS(header->sites) && header->sites[i].sp != 0; i++) {
        PmSite site = {BASE + header->sites[i].address, .sp = BASE + header->sites[i].sp};
        g_array_append_val(sites, site);
    }
    return sites;
}

static void check_names(void *state, const GArray *sites)
{
    for (guint i = 0; i < sites->len; i++) {
        const PmSite *site = &g_array_index(sites, PmSite, i);
        g_autoptr(GArray) positions = pm_position_list_create();
        pm_python_runtime.name_site(state, site, positions);
        g_assert_cmpuint(positions->len, ==, site->is_merged && site->address != 0);
        if (positions->len == 0)
            continue;
        const PmPosition *position = &g_array_index(positions, PmPosition, 0);
        g_assert_true(g_utf8_validate(position->function, -1, NULL));
        g_assert_true(!position->file || g_utf8_validate(position->file, -1, NULL));
        g_assert_cmpint(position->line, >=, 0);
    }
}

static void capture(void *state, const Header *header, guint8 *memory, gboolean is_last)
{
    static guint64 buffer[PM_MAX_STAGED_BYTES / sizeof(guint64)];
    PmRegion stack = {BASE + MEMORY_BYTES - STACK_BYTES, STACK_BYTES,
                      memory + MEMORY_BYTES - STACK_BYTES};
    PmThread *thread = pm_thread_create(1);
    PmStagedThread stopped = {thread->tid, &thread->registers, THREAD_POINTER, &stack};
    thread->staged_size = pm_python_runtime.stage(state, &stopped, (guint8 *)buffer);
    g_assert_cmpuint(thread->staged_size, <=, sizeof buffer);
    thread->staged = g_memdup2(buffer, thread->staged_size);
    memory[header->changed % MEMORY_BYTES] ^= is_last;

    pm_python_runtime.refresh(state);
    g_autoptr(GArray) sites = sites_of(header);
    PmMerge merge = {thread, sites, header->keeps_native & 1, header->is_whole & 1};
    pm_python_runtime.merge(state, &merge);
    g_assert_cmpuint(sites->len, <=, PM_MAX_DEPTH);
    g_assert_true(!merge.complete || header->is_whole & 1);
    check_names(state, sites);
    pm_thread_destroy(thread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MAX_CAPTURES = 20 };
    static guint8 bytes[MEMORY_BYTES];
    Header header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    memset(bytes, 0, sizeof bytes);
    memcpy(bytes, data + sizeof header, MIN(size - sizeof header, sizeof bytes));
    PmPython python = {.runtime = BASE,
                       .code_type = CODE_TYPE,
                       .function_type = FUNCTION_TYPE,
                       .dict_type = DICT_TYPE,
                       .eval_loop = {BASE, BASE + EVAL_LOOP_BYTES}};
    if (!pm_python_layout_find(header.minor, bytes, &python.layout))
        return 0;

    g_autoptr(FakeProcess) fake = fake_process_create();
    fake_process_map(fake, BASE, bytes, sizeof bytes, "rwxp", 0, "");
    python.process = fake->process;
    PmBinaries *binaries = pm_binaries_create(NULL);
    PmSpace *space = pm_space_create(fake->process, binaries);
    g_assert_true(pm_space_refresh(space, NULL));
    void *state = pm_python_open(space, &python);
    guint8 *memory = (guint8 *)pm_memory_snapshot_at(fake->snapshot, BASE, MEMORY_BYTES);
    for (int left = header.captures % MAX_CAPTURES; left >= 0; left--)
        capture(state, &header, memory, left == 0);
    pm_python_runtime.close(state);
    pm_space_destroy(space);
    pm_binaries_destroy(binaries);
    return 0;
}
