#include "units.h"

#include "base/quick_json.h"
#include "formats/folded.h"
#include "formats/gdb_output.h"
#include "profile/selector.h"
#include "protocol/batch.h"
#include "protocol/batch_decoder.h"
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

static void assert_parsed_alike(const char *text, gsize size)
{
    g_autoptr(json_t) expected = pm_json_parse(text, size, NULL);
    g_autoptr(json_t) parsed = pm_json_parse_quickly(text, size, NULL);
    assert_true(expected ? json_equal(parsed, expected) : !parsed);
}

TEST(the_quick_parser_agrees_with_jansson_whatever_byte_is_changed)
{
    static const char document[] =
        "{\"a long plain key\": [0, 10, -1, 1.5e+3, 9223372036854775807, true, false, null, {}],\n"
        "\"b\":{\"b\":[[]],\"c\":\"0123456789\\\\\\\"\\u00e9\xc3\xa9 0123456789\"},\"\":\"\"} ";
    g_autoptr(json_t) whole = pm_json_parse(document, strlen(document), NULL);
    assert_non_null(whole);
    for (gsize at = 0; at < sizeof document; at++) {
        assert_parsed_alike(document, at);
        g_autofree char *text = g_strdup(document);
        for (int byte = 0; byte <= G_MAXUINT8; byte++) {
            text[at] = (char)byte;
            assert_parsed_alike(text, sizeof document - 1);
        }
    }
}

static PmBatch *read_packed(PmBatchDecoder *decoder, const char *texts, const char *frames,
                            const char *stacks, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_string_printf(
        body,
        "{\"version\":2,\"id\":\"0000000000000001\",\"texts\":[\"%s\"],\"frames\":\"%s\","
        "\"stacks\":\"%s\",\"processes\":[{\"id\":\"0000000000000002\",\"pid\":1,\"program\":\"p\","
        "\"labels\":{},\"captures\":[{\"time_us\":1,\"engine\":\"native\",\"pause_us\":0,"
        "\"period_us\":0,\"weight\":1,\"heap\":{},\"samples\":[[0,0,\"t\",[],1]]}]}]}",
        texts, frames, stacks);
    return pm_batch_decoder_read(decoder, body, error);
}

static const PmStack *first_stack(const PmBatch *batch)
{
    assert_non_null(batch);
    return g_array_index(((PmCapture *)batch->captures->pdata[0])->samples, PmSample, 0).stack;
}

TEST(packed_stacks_are_read_or_refused)
{
    static const char *const wrong[][3] = {
        {"2,f", "1,0,0,0,0,0,0,0", "1,1,0"},
        {"f", "1,0,0,0,0,0,0,0", "1,1,0"},
        {"1,f", "2,0,0,0,0,0,0,0", "1,1,0"},
        {"1,f", "0,0,0,0,0,0,0,0", "1,1,0"},
        {"1,f", "1,0,0,0,0,0,0", "1,1,0"},
        {"1,f", "1,0,0,0,0,0,8,0", "1,1,0"},
        {"1,/", "1,0,0,1,0,0,0,0", "1,1,0"},
        {"1,f", "1,0,0,0,0,2147483648,0,0", "1,1,0"},
        {"1,f", "1,0,0,1,0,0,0,18446744073709551616", "1,1,0"},
        {"1,f", "1,0,0,0,0,0,0,0", "2,1,0"},
        {"1,f", "1,0,0,0,0,0,0,0", "1,2,0"},
        {"1,f", "1,0,0,0,0,0,0,0", "1,1,1"},
        {"1,f", "1,0,0,0,0,0,0,0", "1,16385"},
    };
    PmBatchDecoder *decoder = pm_batch_decoder_create();
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(read_packed(decoder, wrong[i][0], wrong[i][1], wrong[i][2], &error));
        assert_non_null(error);
    }
    g_autoptr(PmBatch) batch =
        read_packed(decoder, "3,a,b0,2,ab", "1,2,0,3,0,7,1,18446744073709551615", "0,2,0,0", NULL);
    pm_batch_decoder_destroy(decoder);
    const PmStack *stack = first_stack(batch);
    const PmFrame *frame = stack->frames[1];
    assert_true(stack->depth == 2 && !stack->complete && !frame->file && frame->line == 7);
    assert_string_equal(frame->function, "a,b");
    assert_string_equal(frame->build_id, "ab");
    assert_true(frame->address == G_MAXUINT64);
}

TEST(batches_share_only_equal_stacks_in_a_pool_of_bounded_size)
{
    PmBatchDecoder *decoder = pm_batch_decoder_create();
    g_autoptr(PmBatch) first = read_packed(decoder, "1,f", "1,0,0,1,0,0,0,5", "1,1,0", NULL);
    g_autoptr(PmBatch) same = read_packed(decoder, "1,e1,f", "2,0,0,2,0,0,0,5", "1,1,0", NULL);
    g_autoptr(PmBatch) moved = read_packed(decoder, "1,f", "1,0,0,1,0,0,0,6", "1,1,0", NULL);
    assert_ptr_equal(first_stack(first), first_stack(same));
    assert_true(pm_stack_id(first_stack(first)) != pm_stack_id(first_stack(moved)));

    for (int i = 0; i <= PM_MAX_SHARED_POOL / PM_MAX_NAME; i++) {
        g_autofree char *text = g_strdup_printf("%d,%*d", PM_MAX_NAME, PM_MAX_NAME, i);
        pm_batch_destroy(read_packed(decoder, text, "1,0,0,0,0,0,0,0", "1,1,0", NULL));
    }
    g_autoptr(PmBatch) later = read_packed(decoder, "1,f", "1,0,0,1,0,0,0,5", "1,1,0", NULL);
    pm_batch_decoder_destroy(decoder);
    assert_ptr_not_equal(first_stack(first), first_stack(later));
    assert_true(pm_stack_id(first_stack(first)) == pm_stack_id(first_stack(later)));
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

TEST(an_outline_ignores_lines_only_where_a_debug_file_could_add_nothing)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    const PmFrame frames[] = {
        {"f", "a.c", "/app", 1, 0, "0a", 16}, {"f", "a.c", "/app", 2, 0, "0a", 32},
        {"g", "a.c", "/app", 2, 0, "0a", 48}, {"f", "a.c", "/app", 1, 0, "0b", 16},
        {"f", NULL, "/app", 0, 0, "0a", 16},  {"f", NULL, "/app", 0, 0, "0a", 32},
    };
    g_autoptr(GHashTable) outlines = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(frames); i++) {
        PmStack stack = {(const PmFrame *[]){pm_pool_frame(pool, &frames[i])}, 1, TRUE};
        assert_int_equal(g_hash_table_add(outlines, GSIZE_TO_POINTER(pm_stack_outline_id(&stack))),
                         i != 1);
    }
}
