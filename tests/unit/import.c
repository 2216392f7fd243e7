#include "units.h"

#include "base/gzip.h"
#include "formats/folded.h"
#include "formats/import.h"
#include "formats/imported_names.h"
#include "formats/pprof.h"
#include "protocol/answers.h"
#include "protocol/capture_json.h"
#include "samples.h"
#include "share/pprof.pb-c.h"

static const PmQuery wall = {PM_TYPE_WALL, .with_sample_clusters = TRUE};

static PmProfile *import(const char *data, gsize size, PmPool *pool, GError **error)
{
    g_autoptr(GString) content = g_string_new_len(data, (gssize)size);
    return pm_import(content, &wall, pool, NULL, error);
}

static char *fold(const PmProfile *profile)
{
    assert_non_null(profile);
    GString *out = g_string_new(NULL);
    pm_folded_write(out, profile, FALSE);
    return g_string_free(out, FALSE);
}

typedef struct {
    const char *text, *folded;
    gint64 captures;
} Case;

static const Case cases[] = {
    {"Title\r\n# 3\r\n\r\nmain;_ZN1a1bEv.cold\t2\r\nmain;java.lang.Object.clone; 1 \r\nx 0\r\n",
     "main;a::b 2\nmain;java.lang.Object.clone 1\n"},
    {"{main};g /@scope/a.js:1;f.isra.0 3", "{main};g /@scope/a.js:1;f 3\n"},
    {"From the run of May 2025\n\n```text\nmain;a 5\n```\nand then 2\n  ~~~\nmain;b 7\n  ~~~",
     "main;a 5\nmain;b 7\n"},
    /* Names that look like a frame, a comment, and nothing. */
    {"main;job #1  0x2 in f () 3\n # pool;run 2\n__GI_@V1 1\n",
     " # pool;run 2\n[unknown] 1\nmain;job #1  0x2 in f () 3\n"},
    /* An old GDB: versions, a frame past the root, and the current frame once more. */
    {"0x01 in poll () from /lib/libc.so.6\nThread 2 (process 8):\n"
     "#0  0x02 in wait@@GLIBC_2.3.2 ()\n   from /lib/libc.so.6\n"
     "#1  0x03 in clone () from /lib/libc.so.6\n#2  0x00000000 in ?? ()\nThread 1 (process 7):\n"
     "#0  0x01 in poll () from /lib/libc.so.6\n#1  0x04 in main ()\n#0  0x01 in poll ()\n",
     "clone;wait 1\nmain;poll 1\n", 1},
    /* Values that look like frames, and a pager in the middle of one. */
    {"#0  f (\n---Type <return> to continue, or q <return> to quit---\n"
     "    s=0x1 \") at x.c:1 (a=\") at f.c:2\n        t = 0x2 \"x #1  0x5 in no ()\"\n"
     "#1  <signal handler called>\nNo locals.\n#2  0x03 in std::function<void ()>::operator()\n"
     "    (this=0x1) at g.h:3\n(gdb) up\n#1  <signal handler called>\n",
     "std::function<void ()>::operator();<signal handler called>;f 1\n", 1},
    {"#0  main () at a.c:1\n#0  main () at a.c:2\n#0  0x1 in f ()\n#1  0x2 in main ()\n",
     "main 2\nmain;f 1\n", 3},
    {"Thread 1 (LWP 1):\n#0  a ()\nThread 2 (LWP 2):\n#0  a ()\nThread 1 (LWP 1):\n#0  a ()\n",
     "a 3\n", 2},
    {"Thread 2 (LWP 2):\n#0  a ()\nThread 1 (LWP 1):\n#0  a ()\nThread 3 (LWP 3):\n#0  b ()\n",
     "a 2\nb 1\n", 2},
    /* From a web page, and from mail. */
    {"#0\u00a0 f\u00a0()\n#1\ng<int,\nunsigned\nlong> (a=1) at\ng.h:1\n",
     "g<int, unsigned long>;f 1\n", 1},
    /* Each way for a stack to fall short. */
    {"Thread 5 (LWP 5):\n#0  0x1 in a ()\nBacktrace stopped: corrupt stack?\n"
     "Thread 4 (LWP 4):\n#0  0x1 in b ()\n#1  0x2 in ?? ()\nThread 3 (LWP 3):\n"
     "Thread 2 (LWP 2):\n#0  0x1 in c ()\n#7  0x2 in main ()\nThread 1 (LWP 1):\n#0  0x1 in cut_of",
     "[incomplete] 1\n[incomplete];[unknown] 1\n[incomplete];[unknown];b 1\n[incomplete];a 1\n"
     "[incomplete];main;c 1\n",
     1},
    {"> TID 7:\n> #0  0x1     f(int) const - /lib/a.so\n>     f.cc:1:2\n> #1  0x2 - 1 - "
     "/lib/b.so\n",
     "[b.so];f 1\n", 1},
    {"\n7: ./a\n(No symbols found)\n0x00000001: _Z1fi + 0x10 (1, 2)\n0x00000002: main + 0x5\n"
     "\n7: ./a\n0x00000001: ????\n0x00000002: main\n",
     "main;[unknown] 1\nmain;f 1\n", 2},
};

TEST(text_is_read_as_people_save_it)
{
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(PmProfile) profile = import(cases[i].text, strlen(cases[i].text), pool, NULL);
        g_autofree char *folded = fold(profile);
        assert_string_equal(folded, cases[i].folded);
        assert_int_equal(profile->captures, cases[i].captures);
    }
}

TEST(a_signature_gives_the_name_that_its_symbol_gives)
{
    static const char *const pairs[][2] = {
        {"A::f(int) const &", "_ZNKR1A1fEi"},
        {"A::operator()(int)", "_ZN1AclEi"},
        {"A::operator()", "_ZN1AclEi"},
        {"A::operator>(A const&)", "_ZN1AgtERKS_"},
        {"operator new(unsigned long)@plt", "_Znwm@plt"},
        {"A::operator unsigned int() const", "_ZNK1AcvjEv"},
        {"unsigned int f<int, char>(void (*)(int)) [clone .isra.0]", "_Z1fIicEjPFviE.isra.0"},
        {"bool operator< <int>(A, A)", "_ZltIiEb1AS0_"},
        {"void (anonymous namespace)::f<int>()", "_ZN12_GLOBAL__N_11fIiEEvv"},
        {"f()::{lambda()#1}::operator()() const", "_ZZ1fvENKUlvE_clEv"},
        {"a::b::h0123456789abcdef", "_ZN1a1b17h0123456789abcdefE"},
        {"__GI___poll", "__poll@@GLIBC_2.2.5"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *shown = pm_imported_signature(pairs[i][0]);
        g_autofree char *live = pm_imported_name(pairs[i][1]);
        assert_string_equal(shown, live);
    }
}

/* No real stack is so, and reading it would give it names. */
static gboolean is_blank(const PmStack *stack)
{
    for (guint i = 0; i < stack->depth; i++)
        if (!*stack->frames[i]->function)
            return TRUE;
    return stack->depth == 0;
}

static PmProfile *random_profile(PmPool *pool, guint32 seed, GString *once_json)
{
    g_autoptr(GPtrArray) captures = random_captures(pool, seed, 6);
    PmProfile *profile = pm_query_create_profile(&wall);
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        for (guint k = capture->samples->len; k-- > 0;)
            if (is_blank(g_array_index(capture->samples, PmSample, k).stack))
                g_array_remove_index(capture->samples, k);
        pm_profile_add_capture(profile, capture, PM_GROUP_NONE, pool);
    }
    g_autoptr(json_t) document = pm_captures_to_json(captures, PM_TYPE_WALL);
    pm_json_append_line(once_json, document);
    return profile;
}

TEST(pprof_keeps_stacks_counts_and_weights)
{
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GString) file = g_string_new(NULL);
        g_autoptr(PmProfile) before = random_profile(pool, seed, file);
        before->unit = seed % 2 == 0 ? PM_UNIT_SECONDS : PM_UNIT_SAMPLES;
        pm_pprof_write(g_string_truncate(file, 0), before, NULL);
        g_autoptr(PmProfile) after = import(file->str, file->len, pool, NULL);
        assert_non_null(after);
        assert_int_equal(after->type, PM_TYPE_WALL);
        assert_int_equal(after->unit, before->unit);
        assert_int_equal(after->samples, before->samples);
        assert_int_equal(after->incomplete, before->incomplete);
        assert_int_equal(after->last_us, before->last_us);
        g_autofree char *expected = fold(before), *got = fold(after);
        assert_string_equal(got, expected);
    }
}

TEST(pprof_without_counts_or_symbols_is_read_by_period_and_address)
{
    ProtobufCBinaryData strings[] = {
        {0}, {4, (guint8 *)"wall"}, {12, (guint8 *)"milliseconds"}, {6, (guint8 *)"/bin/a"}};
    Pprof__Column column = {PROTOBUF_C_MESSAGE_INIT(&pprof__column__descriptor), 1, 2};
    Pprof__Mapping mapping = {PROTOBUF_C_MESSAGE_INIT(&pprof__mapping__descriptor), .id = 9,
                              .start = 0x5000, .offset = 0x100, .file = 3};
    Pprof__Location location = {PROTOBUF_C_MESSAGE_INIT(&pprof__location__descriptor), .id = 4,
                                .mapping = 9, .address = 0x5023};
    Pprof__Sample sample = {PROTOBUF_C_MESSAGE_INIT(&pprof__sample__descriptor), 1, &location.id, 1,
                            &(gint64){70}};
    Pprof__Profile message = {PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),
                              1,
                              &(Pprof__Column *){&column},
                              1,
                              &(Pprof__Sample *){&sample},
                              1,
                              &(Pprof__Mapping *){&mapping},
                              1,
                              &(Pprof__Location *){&location},
                              .n_strings = 4,
                              .strings = strings,
                              .period_column = &column,
                              .period = 10};
    guint8 packed[256];
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile =
        import((char *)packed, pprof__profile__pack(&message, packed), pool, NULL);
    g_autofree char *folded = fold(profile);
    assert_string_equal(folded, "a+0x123 7\n");
    assert_float_equal(profile->value, 0.07, 1e-6);
}

TEST(pprof_gives_a_place_only_where_the_link_time_address_is_known)
{
    static const struct {
        guint64 start, offset, address;
        const char *build_id, *name;
        gboolean has_place;
    } mappings[] = {
        {0x401000, 0x1000, 0x401234, "ab12", "a+0x401234", TRUE},
        {0, 0, 0x1234, "ab12", "a+0x1234", TRUE},
        {0x555555555000, 0x1000, 0x555555555234, "ab12", "a+0x1234", FALSE},
        {0x401000, 0x1000, 0x401234, "../x", "a+0x1234", FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(mappings); i++) {
        ProtobufCBinaryData strings[] = {{0},
                                         {5, (guint8 *)"count"},
                                         {6, (guint8 *)"/bin/a"},
                                         {4, (guint8 *)mappings[i].build_id}};
        Pprof__Column column = {PROTOBUF_C_MESSAGE_INIT(&pprof__column__descriptor), 1, 1};
        Pprof__Mapping mapping = {PROTOBUF_C_MESSAGE_INIT(&pprof__mapping__descriptor),
                                  .id = 1,
                                  .start = mappings[i].start,
                                  .offset = mappings[i].offset,
                                  .file = 2,
                                  .build_id = 3};
        Pprof__Location location = {PROTOBUF_C_MESSAGE_INIT(&pprof__location__descriptor), .id = 1,
                                    .mapping = 1, .address = mappings[i].address};
        Pprof__Sample sample = {PROTOBUF_C_MESSAGE_INIT(&pprof__sample__descriptor), 1,
                                &location.id, 1, &(gint64){7}};
        Pprof__Profile message = {PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),
                                  1,
                                  &(Pprof__Column *){&column},
                                  1,
                                  &(Pprof__Sample *){&sample},
                                  1,
                                  &(Pprof__Mapping *){&mapping},
                                  1,
                                  &(Pprof__Location *){&location},
                                  .n_strings = 4,
                                  .strings = strings};
        guint8 packed[256];
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(PmProfile) profile =
            import((char *)packed, pprof__profile__pack(&message, packed), pool, NULL);
        const PmFrame *frame = ((const PmEntry *)profile->entries->pdata[0])->stack->frames[0];
        assert_string_equal(frame->function, mappings[i].name);
        assert_string_equal(frame->build_id ?: "",
                            mappings[i].has_place ? mappings[i].build_id : "");
        assert_int_equal(frame->address, mappings[i].has_place ? mappings[i].address : 0);
    }
}

static void check_damaged(const GString *file, GRand *random)
{
    for (int round = 0; round < 150; round++) {
        g_autoptr(GString) copy = g_string_new_len(file->str, (gssize)file->len);
        for (int i = 0; i <= round % 3; i++)
            copy->str[g_rand_int_range(random, 0, (int)copy->len)] =
                file->str[g_rand_int_range(random, 0, (int)file->len)];
        if (round % 5 == 0)
            g_string_truncate(copy, (gsize)g_rand_int_range(random, 0, (int)copy->len));
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GError) error = NULL;
        g_autoptr(PmProfile) profile = import(copy->str, copy->len, pool, &error);
        assert_true(profile ? !error && profile->samples + profile->left_out > 0 : error != NULL);
    }
}

TEST(a_damaged_file_gives_a_profile_or_an_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GString) file = g_string_new(NULL);
    g_autoptr(PmProfile) profile = random_profile(pool, 1, file);
    check_damaged(file, random);
    for (int is_packed = FALSE; is_packed <= TRUE; is_packed++) {
        pm_profile_write_json(g_string_truncate(file, 0), profile, NULL, is_packed);
        check_damaged(file, random);
    }
    pm_pprof_write(g_string_truncate(file, 0), profile, NULL);
    g_autoptr(GString) unpacked = pm_gunzip(file->str, file->len, PM_MAX_IMPORT, NULL);
    check_damaged(unpacked, random);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        check_damaged(g_string_assign(file, cases[i].text), random);
}
