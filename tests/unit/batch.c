#include "units.h"

#include "formats/folded.h"
#include "formats/gdb_output.h"
#include "profile/selector.h"
#include "protocol/batch.h"
#include "samples.h"

TEST(a_batch_decodes_to_what_was_encoded)
{
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(PmPool) other = pm_pool_create();
        g_autoptr(GPtrArray) captures = random_captures(pool, seed, 10);
        g_autoptr(json_t) first = pm_batch_encode(captures);
        g_autoptr(GString) text = pm_json_compact(first);
        g_autoptr(json_t) parsed = pm_json_parse(text->str, text->len, NULL);
        PmId id;
        g_autoptr(GPtrArray) decoded = pm_batch_decode(parsed, other, &id, NULL);
        assert_non_null(decoded);
        g_autoptr(json_t) second = pm_batch_encode(decoded);
        assert_true(json_equal(first, second));
        assert_true(id == pm_batch_id(captures));
    }
}

/* Stores keep these IDs, so they must never change. */
TEST(content_hashes_are_fixed)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autofree char *id = pm_id_format(pm_frame_id(stack_of(pool, "main", TRUE)->frames[0]));
    static const guchar fields[23] = "main";
    g_autofree char *expected =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, fields, sizeof fields);
    assert_memory_equal(id, expected, 16);
    assert_true(pm_stack_id(stack_of(pool, "a|b", TRUE)) !=
                pm_stack_id(stack_of(pool, "a|b", FALSE)));
}

TEST(a_folded_name_stays_one_frame)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_WALL);
    pm_profile_add(profile, &(PmEntry){stack_of(pool, "step 2|<[u8; 32]>::x", TRUE), NULL, 2, 3});
    pm_profile_add(profile, &(PmEntry){stack_of(pool, "a\nb", FALSE), NULL, 2, 1});
    g_autoptr(GString) out = g_string_new(NULL);
    pm_folded_write(out, profile, FALSE);
    assert_string_equal(out->str, "<[u8: 32]>::x;step_2 3\n[incomplete];a\\x0ab 1\n");
}

TEST(gdb_output_is_found_among_noise)
{
    g_autoptr(GHashTable) threads =
        pm_gdb_output_frames("pmprof-frame 1 1\n[New LWP 8]\n"
                             "Thread 2 (Thread 0x7f (LWP 8) \"(LWP 9)\"):\npmprof-frame a b\n"
                             "warning: x\npmprof-frame c\npmprof-frame c d\n\n"
                             "Thread 1 (process 7):\n");
    assert_int_equal(g_hash_table_size(threads), 2);
    const GArray *frames = g_hash_table_lookup(threads, GINT_TO_POINTER(8));
    assert_int_equal(frames->len, 2);
    assert_int_equal(g_array_index(frames, PmGdbFrame, 1).sp, 0xd);
}

TEST(selectors_are_parsed_or_refused)
{
    g_autoptr(PmSelector) selector = pm_selector_parse("B, experiment = A=1 ,host=web3", NULL);
    assert_string_equal(selector->experiments, "A=1,B");
    assert_string_equal(json_string_value(json_object_get(selector->labels, "host")), "web3");
    static const char *const wrong[] = {
        "", "A,", "host=", "=x", "a b=c", "host=a,host=b", "A,,B", "experiment=A,,B"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_null(pm_selector_parse(wrong[i], NULL));
}

TEST(a_label_with_a_comma_can_be_selected)
{
    g_autoptr(PmSelector) selector = pm_selector_parse("zone=north,, old hall,,,B", NULL);
    assert_string_equal(json_string_value(json_object_get(selector->labels, "zone")),
                        "north, old hall,");
    g_autofree char *text = pm_selector_format(selector);
    assert_string_equal(text, "experiment=B,zone=north,, old hall,,");
}
