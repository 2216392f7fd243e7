/* Files that are well formed, but past a limit or with figures that cannot be. */
#include "units.h"

#include "formats/import.h"
#include "formats/jemalloc_dump.h"
#include "formats/pprof.h"
#include "profile/names.h"

#include <string.h>

static void assert_mentions(const GError *error, const char *words)
{
    assert_non_null(error);
    if (!strstr(error->message, words))
        assert_string_equal(error->message, words);
}

/* With no `why`, it must be accepted. */
static void assert_refused(const GString *file, const char *why)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GString) copy = g_string_new_len(file->str, (gssize)file->len);
    g_autoptr(GError) error = NULL;
    g_autoptr(PmProfile) profile = pm_import(copy, &(PmQuery){PM_TYPE_CPU}, pool, NULL, &error);
    if (why)
        assert_mentions(error, why);
    else
        assert_string_equal(error ? error->message : "", "");
}

static GString *repeat(const char *head, const char *piece, guint times, const char *tail)
{
    GString *text = g_string_new(head);
    for (guint i = 0; i < times; i++)
        g_string_append(text, piece);
    return g_string_append(text, tail);
}

/* The file's one stack keeps the frames nearest to its leaf, which is `f`. */
static void assert_cut(GString *file, PmType type)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_import(file, &(PmQuery){type}, pool, NULL, NULL);
    assert_non_null(profile);
    const PmStack *stack = ((const PmEntry *)profile->entries->pdata[0])->stack;
    assert_int_equal(stack->depth, PM_MAX_DEPTH);
    assert_false(stack->complete);
    assert_string_equal(stack->frames[0]->function, "f");
}

TEST(too_deep_a_stack_is_cut_and_marked)
{
    g_autoptr(GString) folded = repeat("main", ";g", 2 * PM_MAX_DEPTH, ";f 1");
    assert_cut(folded, PM_TYPE_WALL);

    g_autoptr(GString) backtrace = g_string_new(NULL);
    for (guint i = 0; i < PM_MAX_DEPTH; i++)
        g_string_append_printf(backtrace, "#%u f ()\n", i);
    assert_cut(g_string_append(backtrace, "#16384 main ()\n"), PM_TYPE_WALL);
}

/* All of its stacks start in one location, into which `depth` calls are inlined. */
static GString *pprof_with_inlining(guint depth, guint stacks)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_CPU);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const PmFrame *inlined = pm_pool_frame(pool, &(PmFrame){"f", .flags = PM_FRAME_INLINED});
    for (guint i = 0; i < depth; i++)
        g_ptr_array_add(frames, (void *)inlined);
    const PmStack stack = {(const PmFrame *const *)frames->pdata, depth, TRUE};
    for (guint i = 0; i < stacks; i++) {
        g_autofree char *group = g_strdup_printf("%u", i);
        pm_profile_add(profile, &(PmEntry){&stack, pm_pool_text(pool, group), 1, 1});
    }
    return pm_pprof_encode(profile);
}

TEST(a_small_pprof_file_cannot_fill_memory)
{
    g_autoptr(GString) usual = pprof_with_inlining(20, 500), deep = pprof_with_inlining(20000, 1);
    g_autoptr(GString) swelling = pprof_with_inlining(5000, 500);
    assert_refused(usual, NULL);
    assert_cut(deep, PM_TYPE_CPU);
    assert_refused(swelling, "frames for each byte");
}

TEST(a_short_symbol_cannot_fill_memory)
{
    /* Each argument of the template is a pair of the one before. */
    g_autoptr(GString) symbol = g_string_new("_Z1fI1pIiiE");
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *id, *id);
    g_autofree char *name = pm_name_normalize(g_string_append(symbol, "Evv")->str);
    assert_true(g_str_has_prefix(name, "f<p<int, int>, p<p<int, int>, p<int, int> >, "));
    assert_in_range(strlen(name), PM_MAX_NAME, 2 * PM_MAX_NAME);
}

typedef struct {
    const char *before, *after, *why;
} Edit;

static void check_edits(const char *document, const Edit *edits)
{
    g_autoptr(GString) text = g_string_new(document);
    g_strdelimit(text->str, "'", '"');
    assert_refused(text, NULL);
    for (; edits->why; edits++) {
        assert_int_equal(
            g_string_replace(g_string_assign(text, document), edits->before, edits->after, 1), 1);
        g_strdelimit(text->str, "'", '"');
        assert_refused(text, edits->why);
    }
}

TEST(a_saved_profile_with_impossible_figures_is_refused)
{
    check_edits(
        "{'version':1, 'type':'cpu', 'captures':2, 'processes':null, 'left_out':0,"
        "'timed':true, 'first_us':5, 'last_us':null, 'entries':[[0,3,1.5]],"
        "'frames':[['f',null,0,null,0]], 'stacks':[{'complete':true, 'frames':[0]}],"
        "'spread':{'sample_squares':0.75, 'capture_squares':2, 'processes':[{"
        "'id':'0000000000000001', 'host':'0000000000000002', 'service':'0000000000000003',"
        "'first_us':5, 'last_us':5, 'heap':{'rss_bytes':[4096,1]}, 'clusters':[[7,1,0,1.5]]}]}}",
        (const Edit[]){{"'captures':2", "'captures':-2", "captures must be from 0"},
                       {"'first_us':5", "'first_us':-5", "first_us must be from 0"},
                       {"3,1.5", "3,1e308", "an entry's value must be"},
                       {"3,1.5", "3,5e-324", "an entry's value must be"},
                       {"[0,3,1.5]", "[0,3,1.5],[0,1,1]", "the same stack"},
                       {"0.75", "-1", "sample_squares must be"},
                       {"4096", "1e308", "a heap figure's sum must be"},
                       {"7,1,0", "7,1e308,0", "a cluster's value must be"},
                       {"[7,1,0,1.5]", "", "no clusters"},
                       {0}});
}

TEST(saved_captures_with_impossible_figures_are_refused)
{
    check_edits("{'version':1, 'captures':[{'pid':1, 'engine':'gdb', 'time_us':5, 'left_out':0,"
                "'heap':{'rss_bytes':8}, 'threads':[{'state':'running', 'experiments':[],"
                "'complete':true, 'frames':[{'function':'f'}]}]},"
                "{'pid':1, 'engine':'gdb', 'pause_us':9, 'threads':[]}]}",
                (const Edit[]){{":5", ":-5", "time_us must be from 0"},
                               {":0", ":-1", "left_out must be from 0"},
                               {":0", ":null", "got null for 'left_out'"},
                               {":1, 'engine':'gdb'", ":1, 'engine':2", "for 'engine'"},
                               {":8", ":-8", "rss_bytes must be from 0"},
                               {":9", ":null", "it mixes captures"},
                               {0}});
}

TEST(a_jemalloc_dump_cannot_add_up_to_more_than_any_heap)
{
    g_autoptr(GString) dump =
        repeat("heap_v2/1\nt*: 0: 0 [0: 0]\n", "@ 0x1\nt*: 1: 1000000000000000 [0: 0]\n", 2, "");
    g_autoptr(GError) error = NULL;
    assert_null(pm_jemalloc_dump_parse(dump, &error));
    assert_mentions(error, "line 6: no heap is that large");
}
