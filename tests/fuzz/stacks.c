/*
 * The first half of the input is generated code. The second is a thread: its registers, and then
 * its stack. Their words can point into that code, the stack, or the C library with its tables.
 */
#include "fake_process.h"
#include "fuzz.h"

#include "capture/thread.h"
#include "unwind/adopt.h"

#include <dlfcn.h>
#include <stdio.h>

#define LIBC G_GUINT64_CONSTANT(0x10000000)
#define CODE G_GUINT64_CONSTANT(0x20000000)
#define STACK G_GUINT64_CONSTANT(0x30000000)
enum { CODE_BYTES = 4096, PC = 0, SP, FP, KNOWN, STACK_WORDS };

static FakeProcess *fake;
static PmBinaries *binaries;

static void set_up(void)
{
    Dl_info library;
    g_assert_true(dladdr(stdin, &library));
    g_autoptr(GMappedFile) file = g_mapped_file_new(library.dli_fname, FALSE, NULL);
    fake = fake_process_create();
    fake_process_load(fake, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), LIBC);
    static const guint8 blank[CODE_BYTES];
    fake_process_map(fake, CODE, blank, sizeof blank, "rwxp", 0, "");
    binaries = pm_binaries_create(NULL);
}

/* Four bytes make a word. The last says what the others count from. */
static GArray *take_words(const uint8_t *data, size_t size)
{
    static const guint64 bases[] = {0, CODE, STACK, LIBC, -(guint64)(1 << 24)};
    GArray *words = g_array_new(FALSE, TRUE, sizeof(guint64));
    for (const uint8_t *at = data; at + 4 <= data + size; at += 4) {
        guint64 word = bases[at[3] % G_N_ELEMENTS(bases)] + (at[0] | at[1] << 8 | at[2] << 16);
        g_array_append_val(words, word);
    }
    return g_array_set_size(words, MAX(words->len, STACK_WORDS));
}

static void check(PmSpace *space, const PmWalk *walk)
{
    g_assert_cmpuint(walk->sites->len, <=, PM_MAX_DEPTH);
    g_assert_true(!walk->complete || (walk->sites->len > 0 && walk->missed == 0));
    for (guint i = 1; i < walk->sites->len; i++)
        g_assert_nonnull(pm_space_module(space, g_array_index(walk->sites, PmSite, i).address));
}

static void unwind(PmSpace *space, const GArray *words)
{
    const guint64 *word = (const guint64 *)words->data;
    gsize size = (words->len - STACK_WORDS) * sizeof *word;
    PmThread *thread = pm_thread_create(1);
    thread->regions[0] = (PmRegion){STACK, size, g_memdup2(word + STACK_WORDS, size)};
    thread->registers = (PmRegisters){.pc = word[PC], .known = (guint32)word[KNOWN]};
    thread->registers.value[pm_arch.fp] = word[FP];
    pm_register_set(&thread->registers, pm_arch.sp, word[SP]);
    fake->process->stat.stack_start = STACK + size;
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &thread->stack_memory, &thread->registers, &walk);
    check(space, &walk);
    pm_thread_destroy(thread);

    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(PmGdbFrame));
    g_array_append_vals(frames, word, MIN(words->len / 2, PM_MAX_DEPTH));
    pm_walk_adopt(space, frames, &walk);
    check(space, &walk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!fake)
        set_up();
    guint8 *code = (guint8 *)pm_memory_snapshot_at(fake->snapshot, CODE, CODE_BYTES);
    memset(code, 0xcc, CODE_BYTES);
    memcpy(code, data, MIN(size / 2, CODE_BYTES));
    PmSpace *space = pm_space_create(fake->process, binaries);
    g_assert_true(pm_space_refresh(space, NULL));
    g_autoptr(GArray) words = take_words(data + size / 2, size - size / 2);
    unwind(space, words);
    pm_space_destroy(space);
    return 0;
}
