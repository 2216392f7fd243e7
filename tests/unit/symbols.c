#include "units.h"

#include "base/file.h"
#include "formats/imported_names.h"
#include "profile/names.h"
#include "runtime/perf_map.h"
#include "symbols/gcc_spelling.h"
#include "symbols/symtab.h"

enum { LONG_MAP = 20000 };

TEST(generated_code_is_named_without_tier_or_signature)
{
    char lines[] =
        "1000 10 JS:*serve /app/a b.js:8:15\n"
        "1010 10 LazyCompile:~ node:fs:3\n"
        "0x1020 10 instance void [App] Shop.Cart`1[System.__Canon]::Add(!0)[QuickJitted]\n"
        "0x0000000000001030 0x0000000000000010 int shop.Cart.<init>(int, long)\n"
        "1040 30 stale\n1050 8 StubRoutines (1)\nnonsense\n1060\n";
    static const char *const names[] = {
        "serve", "(anonymous node:fs:3:0)", "Shop.Cart`1[System.__Canon]::Add", "shop.Cart.<init>",
        NULL,    "StubRoutines (1)"};
    PmPerfMap *map = pm_perf_map_create();
    pm_perf_map_add_lines(map, lines);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        PmPosition position = {0};
        assert_int_equal(pm_perf_map_lookup(map, 0x1001 + 16 * i, NULL, &position),
                         names[i] != NULL);
        if (names[i])
            assert_string_equal(position.function, names[i]);
        if (i == 0)
            assert_true(g_str_equal(position.file, "/app/a b.js") && position.line == 8);
        g_free(position.function);
        g_free(position.file);
    }
    pm_perf_map_destroy(map);
}

static int open_long_map(const PmOfflineProcess *offline G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new_len("\0\0\0", 3);
    for (int i = 1; i <= LONG_MAP; i++)
        g_string_append_printf(text, "%x 1 f%d\n", i, i);
    g_string_append(text, "1 1 half writ");
    return pm_memory_file(text->str, text->len, NULL);
}

TEST(a_long_perf_map_loses_no_line_though_it_begins_with_zeros)
{
    PmOfflineProcess offline = {.open_perf_map = open_long_map};
    g_autoptr(PmProcess) process = pm_process_from_offline(&offline);
    PmPerfMap *map = pm_perf_map_create();
    assert_true(pm_perf_map_update(map, process));
    for (int i = 1; i <= LONG_MAP; i++) {
        PmPosition position;
        assert_true(pm_perf_map_lookup(map, (guint64)i, NULL, &position));
        g_autofree char *name = position.function;
        g_autofree char *expected = g_strdup_printf("f%d", i);
        assert_string_equal(name, expected);
    }
    pm_perf_map_destroy(map);
}

TEST(a_function_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"work.isra.0", "work"},
        {"main.clone", "main.clone"},
        {"work.part.0.constprop.12.cold", "work"},
        {"read@@GLIBC_2.2.5", "read"},
        {"__GI___poll", "__poll"},
        {"main.func1.2", "main.func1.2"},
        {"_ZN4shop3sumIiEET_S1_.cold", "shop::sum<int>"},
        {"_ZNK4shop5CacheclEi", "shop::Cache::operator()"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.99", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_ZN4shop4nameB5cxx11B2v2Ev", "shop::name"},
        {"_ZNSt5arrayIiLm3EE4fillERKi", "std::array<int, 3>::fill"},
        {"_Znwm@plt", "operator new@plt"},
        {"read@GLIBC_2.2.5@plt", "read@plt"},
        {"read$pltgot", "read@plt"},
        {"_Znonsense", "_Znonsense"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = pm_name_normalize(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void assert_imported(const char *text, const char *expected)
{
    g_autofree char *name = pm_imported_name(text);
    assert_string_equal(name, expected);
    g_autofree char *again = pm_imported_name(name);
    assert_string_equal(again, expected);
}

TEST(every_tier_of_v8_has_one_name)
{
    static const char *const tiers[] = {"", "~", "^", "+", "+'", "o+", "*", "*'", "o*", "o*'"};
    static const char *const names[] = {"open", "o", "get size", "two words"};
    for (gsize i = 0; i < G_N_ELEMENTS(tiers) * G_N_ELEMENTS(names); i++) {
        const char *name = names[i % G_N_ELEMENTS(names)];
        g_autofree char *text = g_strdup_printf("JS:%s%s file:///my app/a.js:3:7",
                                                tiers[i / G_N_ELEMENTS(names)], name);
        assert_imported(text, name);
    }
    assert_imported("JS:o* node:fs:1:1", "(anonymous node:fs:1:1)");
    assert_imported("JS:~ file:///srv/app/a.mjs:12:7", "(anonymous a.mjs:12:7)");
    assert_imported("JS:^ node:internal/timers:5:9", "(anonymous node:internal/timers:5:9)");
    assert_imported("Eval:~ :1:1", "(anonymous eval:1:1)");
    assert_imported("JS:*'run evalmachine.<anonymous>:1:1", "run");
    assert_imported("JS:wasm-function[3]-3-liftoff", "wasm-function[3]");
    assert_imported("JS:wasm-function[3]-3-turbofan", "wasm-function[3]");
}

TEST(rust_is_spelled_alike_from_either_mangling)
{
    static const char *const cases[][3] = {
        {"a::Cart<T>::add::{{closure}}", "<a::Cart<u8>>::add::<u32>::{closure#1}",
         "a::Cart::add::{{closure}}"},
        {"a::Cart<T>::add::h0123456789abcdef", "<a::Cart<fn() -> u8>>::add", "a::Cart::add"},
        {"core::slice::<impl [T]>::reverse", "<[a::Cart<u8>]>::reverse", "<[_]>::reverse"},
        {"a::b::<impl a::Job for u32>::run", "<u32 as a::Job>::run", "<u32 as a::Job>::run"},
        {"<&T as a::Job<U>>::run", "<&[u8; 2] as a::Job<u8>>::run", "<&_ as a::Job>::run"},
        {"<dyn a::Job+a::Send as a::Show>::fmt", "<dyn a::Job + a::Send as a::Show>::fmt",
         "<dyn a::Job as a::Show>::fmt"},
        {"core::ptr::drop_in_place<a::Vec<u8>>",
         "core::ptr::drop_in_place::<a::Vec<u8, a::Global>>", "core::ptr::drop_in_place<a::Vec>"},
        {"a::spawn", "a::spawn::<a::Job>", "a::spawn"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_imported(cases[i][0], cases[i][2]);
        assert_imported(cases[i][1], cases[i][2]);
    }
}

TEST(go_is_spelled_without_type_arguments)
{
    assert_imported("main.(*List[go.shape.[]int]).Push.func1", "main.(*List[...]).Push.func1");
}

TEST(other_languages_are_not_taken_for_rust)
{
    static const char *const names[] = {"Program::<Main>$", "<module>", "f()::<lambda()>",
                                        "std::map<int, int>::at", "<signal handler called>"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        assert_imported(names[i], names[i]);
}

TEST(types_in_the_names_of_gcc_are_spelled_as_they_demangle)
{
    static const char *const cases[][2] = {
        {"pair<const long unsigned int, const a<const char*>&>",
         "pair<unsigned long const, a<char const*> const&>"},
        {"box<{anonymous}::Long, short int>", "box<(anonymous namespace)::Long, short>"},
        {"box<const a<int> >", "box<a<int> const>"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) name = g_string_new(NULL);
        pm_gcc_spelling_append(name, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(name->str, cases[i][1]);
    }
}

TEST(an_exported_and_plain_alias_wins)
{
    assert_true(pm_name_compare_aliases("__read", FALSE, "rd", TRUE) < 0);
    assert_true(pm_name_compare_aliases("malloc", FALSE, "__libc_malloc", FALSE) < 0);
    assert_true(pm_name_compare_aliases("free@@GLIBC_2.2.5", FALSE, "cfree", FALSE) < 0);
}

static gboolean count_symbol(const char *name G_GNUC_UNUSED, const GElf_Sym *symbol G_GNUC_UNUSED,
                             void *count)
{
    ++*(int *)count;
    return TRUE;
}

TEST(many_headers_for_one_symbol_table_do_not_multiply_it)
{
    enum { SECTIONS = 50 };
    struct Image {
        Elf64_Ehdr header;
        Elf64_Sym symbols[2];
        char names[8];
        Elf64_Shdr sections[SECTIONS];
    } image = {
        {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_shoff = offsetof(struct Image, sections),
         .e_shnum = SECTIONS},
        {[1] = {.st_name = 1, .st_shndx = 1}},
        "\0main",
        {[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct Image, names), .sh_size = 8}},
    };
    for (int i = 2; i < SECTIONS; i++)
        image.sections[i] = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                         .sh_offset = offsetof(struct Image, symbols),
                                         .sh_size = sizeof image.symbols,
                                         .sh_link = 1};
    g_autoptr(PmElfFile) file = pm_elf_file_open(pm_memory_file(&image, sizeof image, NULL));
    int count = 0;
    pm_symtab_visit(file, count_symbol, &count);
    assert_int_equal(count, 1);
}
