/* The walker on made-up stacks, whose return addresses point into the functions below. */
#include "units.h"

#include "unwind/walk.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__

/* None of this runs. A label in_X is the return address of X's call, and calls_X of the root's. */
__asm__(".pushsection .text\n"
        ".macro function name; .type \\name, @function; \\name:; .endm\n"
        ".macro end name; .size \\name, . - \\name; int3; .endm\n"
        ".macro push_fp; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "  mov %rsp, %rbp; .cfi_def_cfa_register rbp; .endm\n"

        "function walk_root; .cfi_startproc; .cfi_undefined rip\n"
        "  call walk_plain; calls_plain: call walk_framed; calls_framed:\n"
        "  call walk_alloca; calls_alloca: call walk_bare; calls_bare:\n"
        "  call walk_bare_framed; calls_bare_framed: call *%rax; calls_pointer: ud2\n"
        "  .cfi_endproc; end walk_root\n"

        "function walk_leaf; .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16\n"
        "  in_leaf: pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc; end walk_leaf\n"

        "function walk_plain; .cfi_startproc; sub $24, %rsp; .cfi_def_cfa_offset 32\n"
        "  call walk_leaf; in_plain: add $24, %rsp; .cfi_def_cfa_offset 8; ret\n"
        "  .cfi_endproc; end walk_plain\n"

        "function walk_framed; .cfi_startproc; push_fp; sub $16, %rsp\n"
        "  call walk_leaf; in_framed: leave; .cfi_def_cfa rsp, 8; ret\n"
        "  .cfi_endproc; end walk_framed\n"

        "function walk_alloca; .cfi_startproc; push_fp; sub %rdi, %rsp\n"
        "  call walk_leaf; in_alloca: leave; .cfi_def_cfa rsp, 8; ret\n"
        "  .cfi_endproc; end walk_alloca\n"

        /* The rest has no unwind tables. */
        "function walk_bare; sub $24, %rsp\n"
        "  call walk_leaf; in_bare: add $24, %rsp; ret; end walk_bare\n"

        "function walk_bare_framed; push %rbp; mov %rsp, %rbp; sub %rdi, %rsp\n"
        "  call walk_leaf; in_bare_framed: leave; ret; end walk_bare_framed\n"

        "function bare_restorer; mov $15, %eax; syscall; end bare_restorer\n"
        ".purgem function; .purgem end; .purgem push_fp; .popsection");

#pragma GCC visibility push(hidden)
extern const char calls_plain[], calls_framed[], calls_alloca[], calls_bare[], calls_bare_framed[],
    calls_pointer[], in_leaf[], in_plain[], in_framed[], in_alloca[], in_bare[], in_bare_framed[],
    bare_restorer[];
#pragma GCC visibility pop

enum { STACK = 0x10000, WORD = 8, JUNK = 0x55, NO_FP = 0 };

#define PC(label) ((guint64)(label))
#define SLOT(index) (STACK + WORD * (guint64)(index))
/* A caller's site lies within its call. */
#define CALL(label) (PC(label) - 1)
#define WORDS(...) (const guint64[]){__VA_ARGS__}, sizeof((const guint64[]){__VA_ARGS__}) / WORD

typedef struct {
    PmMemory stack;
    const guint64 *words;
    gsize count;
    PmProcess *process;
    PmBinaries *binaries;
    PmSpace *space;
    PmWalk walk;
} Fixture;

static gsize read_words(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const Fixture *fixture = (const Fixture *)memory;
    if (address < STACK || address >= SLOT(fixture->count))
        return 0;
    size = MIN(size, SLOT(fixture->count) - address);
    memcpy(buffer, (const char *)fixture->words + (address - STACK), size);
    return size;
}

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    fixture->stack.read = read_words;
    fixture->process = pm_process_open(getpid(), NULL);
    fixture->binaries = pm_binaries_create(NULL);
    fixture->space = pm_space_create(fixture->process, fixture->binaries);
    return !pm_space_refresh(fixture->space, NULL);
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    pm_walk_deinit(&fixture->walk);
    pm_space_destroy(fixture->space);
    pm_binaries_destroy(fixture->binaries);
    pm_process_close(fixture->process);
    g_free(fixture);
    return 0;
}

#define WALK_TEST(name) FIXTURE_TEST(name, set_up, tear_down)

/* The thread is at in_leaf, so its stack begins with a saved register and a return address. */
static const PmWalk *walk_words(Fixture *fixture, guint64 fp, const guint64 *words, gsize count)
{
    fixture->words = words;
    fixture->count = count;
    PmRegisters registers = {.pc = PC(in_leaf)};
    pm_register_set(&registers, pm_arch.sp, STACK);
    if (fp != NO_FP)
        pm_register_set(&registers, pm_arch.fp, fp);
    pm_walk_stack(fixture->space, &fixture->stack, &registers, &fixture->walk);
    return &fixture->walk;
}

static const PmSite *site(const PmWalk *walk, guint depth)
{
    return &g_array_index(walk->sites, PmSite, depth);
}

static void assert_sites(const PmWalk *walk, const guint64 *addresses, gsize count)
{
    assert_int_equal(walk->sites->len, count);
    for (guint i = 0; i < count; i++)
        assert_int_equal(site(walk, i)->address, addresses[i]);
}

WALK_TEST(tables_lead_to_the_root_past_stale_return_addresses)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_plain), PC(calls_bare), JUNK, JUNK, PC(calls_plain)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_plain), CALL(calls_plain)));
    assert_true(walk->complete && walk->by_tables && walk->missed == 0);
    assert_false(site(walk, 1)->inferred || site(walk, 2)->inferred);
    assert_int_equal(site(walk, 1)->sp, SLOT(2));
    assert_int_equal(site(walk, 2)->sp, SLOT(6));
}

WALK_TEST(a_table_follows_the_frame_pointer)
{
    const PmWalk *walk = walk_words(
        *state, SLOT(4), WORDS(JUNK, PC(in_alloca), JUNK, PC(calls_alloca), 0, PC(calls_pointer)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_alloca), CALL(calls_pointer)));
    assert_true(walk->complete && walk->by_tables && !site(walk, 2)->inferred);
}

WALK_TEST(a_missing_frame_pointer_is_found_from_the_prologue)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_framed), JUNK, PC(calls_framed), 0, PC(calls_pointer)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_framed), CALL(calls_pointer)));
    assert_true(walk->complete && walk->by_tables && !site(walk, 2)->inferred);
    assert_true(pm_register_known(&walk->registers, (guint)pm_arch.fp));
    assert_int_equal(walk->registers.value[pm_arch.fp], SLOT(4));
}

WALK_TEST(a_scan_prefers_a_direct_call_and_skips_calls_of_other_functions)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP,
        WORDS(JUNK, PC(in_alloca), JUNK, PC(calls_plain), PC(calls_pointer), 0, PC(calls_alloca)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_alloca), CALL(calls_alloca)));
    assert_true(walk->complete && !site(walk, 2)->inferred);
    assert_int_equal(walk->registers.value[pm_arch.fp], SLOT(5));
}

WALK_TEST(a_scan_marks_an_indirect_call_as_inferred)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_alloca), JUNK, PC(calls_plain), 0, PC(calls_pointer)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_alloca), CALL(calls_pointer)));
    assert_true(walk->complete && site(walk, 2)->inferred);
}

WALK_TEST(a_scan_that_finds_no_caller_adds_no_frame)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_alloca), JUNK, PC(calls_plain), PC(in_plain), JUNK));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_alloca)));
    assert_false(walk->complete);
}

WALK_TEST(without_a_table_the_instructions_give_the_frame_size)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_bare), PC(calls_bare), JUNK, JUNK, PC(calls_pointer)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_bare), CALL(calls_pointer)));
    assert_true(walk->complete && !walk->by_tables && site(walk, 2)->inferred);
}

WALK_TEST(without_a_table_frame_pointers_are_chained)
{
    const PmWalk *walk = walk_words(*state, SLOT(3),
                                    WORDS(JUNK, PC(in_bare_framed), JUNK, SLOT(7), PC(in_alloca),
                                          JUNK, PC(calls_alloca), 0, PC(calls_pointer)));
    assert_sites(walk,
                 WORDS(PC(in_leaf), CALL(in_bare_framed), CALL(in_alloca), CALL(calls_pointer)));
    assert_true(walk->complete && !walk->by_tables && site(walk, 2)->inferred);
}

WALK_TEST(a_frame_pointer_that_points_to_itself_ends_the_walk)
{
    const PmWalk *walk =
        walk_words(*state, SLOT(2), WORDS(JUNK, PC(in_bare_framed), SLOT(2), PC(in_bare_framed)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_bare_framed)));
    assert_false(walk->complete);
}

/* The leaf is the handler of a signal that came at in_plain. */
static void assert_crosses_signal_frame(Fixture *fixture, guint64 restorer)
{
    enum { CONTEXT = 2, FRAME = CONTEXT + sizeof(ucontext_t) / WORD };
    ucontext_t context = {
        .uc_mcontext.gregs = {[REG_RIP] = (greg_t)in_plain, [REG_RSP] = SLOT(FRAME)}};
    guint64 words[FRAME + 4] = {JUNK, restorer, [FRAME + 3] = PC(calls_plain)};
    memcpy(&words[CONTEXT], &context, sizeof context);
    const PmWalk *walk = walk_words(fixture, NO_FP, words, G_N_ELEMENTS(words));
    assert_sites(walk, WORDS(PC(in_leaf), restorer - 1, PC(in_plain), CALL(calls_plain)));
    assert_true(walk->complete && site(walk, 1)->is_signal_frame && !site(walk, 2)->inferred);
}

WALK_TEST(a_signal_frame_is_crossed_by_the_c_librarys_table)
{
    /* The library adds its restorer to any action that it sets. */
    struct sigaction action;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigaction(SIGURG, NULL, &action);
    assert_crosses_signal_frame(*state, PC(action.sa_restorer));
}

WALK_TEST(a_signal_frame_is_crossed_without_a_table)
{
    assert_crosses_signal_frame(*state, PC(bare_restorer));
}

WALK_TEST(a_cut_stack_keeps_its_frames_and_says_what_is_missing)
{
    const PmWalk *walk = walk_words(*state, NO_FP, WORDS(JUNK, PC(in_plain), JUNK, JUNK));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_plain)));
    assert_false(walk->complete);
    assert_int_equal(walk->missed, SLOT(5));
}

WALK_TEST(a_table_that_leads_to_junk_is_not_followed_by_a_scan)
{
    const PmWalk *walk = walk_words(
        *state, NO_FP, WORDS(JUNK, PC(in_plain), JUNK, JUNK, JUNK, JUNK, PC(calls_pointer)));
    assert_sites(walk, WORDS(PC(in_leaf), CALL(in_plain)));
    assert_true(!walk->complete && walk->missed == 0);
}

WALK_TEST(a_null_return_address_is_a_root_except_in_the_leaf)
{
    assert_true(
        walk_words(*state, NO_FP, WORDS(JUNK, PC(in_plain), JUNK, JUNK, JUNK, 0))->complete);
    assert_false(walk_words(*state, NO_FP, WORDS(JUNK, 0))->complete);
}

WALK_TEST(a_stack_past_the_depth_limit_is_cut)
{
    enum { FRAME_WORDS = 4, COUNT = 2 + FRAME_WORDS * PM_MAX_DEPTH };
    g_autofree guint64 *words = g_new0(guint64, COUNT);
    for (guint i = 1; i < COUNT; i += FRAME_WORDS)
        words[i] = i + 1 < COUNT ? PC(in_plain) : PC(calls_plain);
    const PmWalk *walk = walk_words(*state, NO_FP, words, COUNT);
    assert_int_equal(walk->sites->len, PM_MAX_DEPTH);
    assert_false(walk->complete);
}

#endif
