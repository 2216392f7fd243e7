/*
 * A small JVM with a thread that has a frame of each kind. The input damages it, by five bytes for
 * each change: where, what kind of value, and the value. Half of the changes come between two
 * walks.
 */
#include "fuzz.h"

#include "runtime/hotspot/step.h"
#include "runtime/hotspot/vm_structs.h"

#include <string.h>

#define BASE G_GUINT64_CONSTANT(0x100000)

/* Places in the VM's memory. */
enum {
    RELEASE = 0x00,
    REGISTERS = 0x08,
    STATICS = 0x30,
    HEAP_LIST = 0x60,
    CODE_HEAP = 0x70,
    QUEUE = 0xa0,
    LOADER = 0xb0,
    JAVA_THREAD = 0xc0,
    SEGMENT_MAP = 0xd0,
    EXPORTS = 0xe0,
    METHOD = 0x100,
    CONST_METHOD = 0x110,
    CONSTANTS = 0x140,
    CLASS = 0x180,
    TEXTS = 0x200,
    CONTINUATION = 0x300,
    CHUNK = 0x320,
    STACK = 0x400,
    CODE = 0x800,
    BLOCK = 0x100,
    SIZE = 0x1000,
};

/* The blocks of the code heap, and places in a block. */
enum { CALL_STUB, BARRIER, INTERPRETER, NMETHOD, ADAPTER };
enum { BLOB = 16, IN_CODE = BLOB + 96, IN_DATA = IN_CODE + 64, CHANGE_BYTES = 5, MAX_FRAMES = 64 };

static const PmHotspotLayout layout = {
    .statics = {BASE + STATICS, BASE + STATICS + 8, BASE + STATICS + 16, BASE + STATICS + 24,
                BASE + STATICS + 32},
    .growable_array = {0, 8},
    .code_heap = {0, 16, 32, 0, 8, BLOB, 8},
    .blob = {0, 8, 12, 16, 20, 24},
    .nmethod = {96, 32, 40, 44, 48, 52, 56, 60, 64, 64, 68, 72, 80},
    .pc_desc = {8, 0, 4},
    .interpreter = {0, 8, 0, 8},
    .const_method = {16, 0, 8, 10, 12},
    .constants = {24, 0, 8, 16, 20},
    .klass = {0, 8},
    .symbol = {0, 2},
    .loader = {0, 0, 8},
    .counts_collections = TRUE,
    .continuations = {BASE + STATICS + 40, BASE, BASE, 16, 24, 32, 4},
};

static guint8 image[SIZE];
static guint texts_end;

static void put(guint at, guint64 value, gsize size)
{
    memcpy(image + at, &value, MIN(size, SIZE - at));
}

static void link_to(guint at, guint target)
{
    put(at, BASE + target, sizeof(guint64));
}

/* Returns a Symbol, whose text is a C string too. */
static guint add_text(const char *text)
{
    guint at = texts_end;
    put(at, strlen(text), 2);
    texts_end += 3 + (guint)g_strlcpy((char *)image + at + 2, text, CONTINUATION - at - 2);
    return at;
}

static guint code_of(guint block)
{
    return CODE + block * BLOCK + IN_CODE;
}

static guint add_blob(guint block, const char *name, const char *code, gsize size)
{
    guint start = CODE + block * BLOCK, blob = start + BLOB;
    put(start, 1, 4);
    put(start + 8, 1, 1);
    link_to(blob, add_text(name) + 2);
    put(blob + 8, BLOCK - BLOB, 4);
    put(blob + 20, IN_CODE - BLOB, 4);
    put(blob + 24, IN_DATA - BLOB, 4);
    memcpy(image + code_of(block), code, size);
    return blob;
}

#define ADD_BLOB(block, name, code) add_blob(block, name, code, sizeof(code) - 1)

static void add_method(void)
{
    link_to(METHOD, CONST_METHOD);
    link_to(CONST_METHOD, CONSTANTS);
    put(CONST_METHOD + 8, 0x000100040001, 6); /* lines, four bytecodes, and the first name */
    put(CONST_METHOD + 20, 0x1107, 2);        /* line 7, and from the third bytecode 8 */
    link_to(CONSTANTS, CLASS);
    put(CONSTANTS + 16, 0x000200000003, 6);
    link_to(CONSTANTS + 32, add_text("lambda$add$0"));
    link_to(CONSTANTS + 40, add_text("Cart.java"));
    link_to(CLASS, add_text("shop/Cart$$Lambda$1+0x10"));
    link_to(CLASS + 8, LOADER);
    link_to(CLASS + 16, CONSTANTS);
}

static void add_code(void)
{
    ADD_BLOB(CALL_STUB, "StubRoutines", "\x55\x48\x8b\xec\xff\xd6\xc9\xc3");
    ADD_BLOB(BARRIER, "continuation stubs", "\x49\x8b\xa7\x08\0\0\0");
    ADD_BLOB(ADAPTER, "I2C/C2I adapters", "\x58\x4c\x8b\xec\x50\xff\xe1");
    ADD_BLOB(
        INTERPRETER, "Interpreter",
        "\x40\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x58\x4c\x8d\x74\xcc\xf8\x50\x55\x48\x8b\xec\x41\x55"
        "\xff\xd0\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5");
    link_to(code_of(INTERPRETER) + 8, add_text("method entry point") + 2);
    link_to(QUEUE, code_of(INTERPRETER));
    put(QUEUE + 8, IN_DATA - IN_CODE, 4);
    /* A loop, and then a call in which the method is inlined into itself. */
    guint blob = ADD_BLOB(NMETHOD, "nmethod", "\x55\x90\x75\xfd\xff\xd0\x5d\xc3");
    guint data = CODE + NMETHOD * BLOCK + IN_DATA;
    put(blob + 12, 2, 4);
    put(blob + 16, 1, 4);
    link_to(blob + 32, METHOD);
    put(blob + 44, IN_DATA - BLOB, 4);
    put(blob + 64, 8, 4);
    link_to(blob + 72, data);
    link_to(blob + 80, data + 16);
    put(data, 0x400000006, 8);
    put(data + 8, 0x04020202020100, 7);
    link_to(data + 16, METHOD);
}

/* Returns the end of the frame. */
static guint add_interpreted_frame(guint sp, guint return_to)
{
    guint fp = sp - (guint)pm_hotspot_abi.monitors_slot * 8;
    link_to(fp + (guint)pm_hotspot_abi.monitors_slot * 8, sp);
    link_to(fp + (guint)pm_hotspot_abi.method_slot * 8, METHOD);
    link_to(fp + (guint)pm_hotspot_abi.bcp_slot * 8, CONST_METHOD + 16);
    link_to(fp + (guint)pm_hotspot_abi.sender_sp_slot * 8, fp + 16);
    link_to(fp + 8, return_to);
    return fp + 16;
}

static void add_thread(void)
{
    link_to(REGISTERS, code_of(NMETHOD) + 6);
    link_to(REGISTERS + 8, STACK);
    link_to(STACK + 8, code_of(INTERPRETER) + 31);
    guint entry = add_interpreted_frame(STACK + 16, code_of(BARRIER));
    link_to(STACK, entry - 16);
    link_to(JAVA_THREAD + 8, entry);
    link_to(entry + 16, CONTINUATION);
    guint stub_fp = entry + 80;
    link_to(entry + 64, stub_fp);
    link_to(entry + 72, code_of(CALL_STUB) + 6);
    link_to(stub_fp + (guint)pm_hotspot_abi.thread_slot * 8, JAVA_THREAD);
    link_to(CONTINUATION + 8, CHUNK);
    put(CHUNK + 16, 0x400000002, 8);
    link_to(CHUNK + 40, code_of(NMETHOD) + 6);
}

static void build(void)
{
    memset(image, 0, sizeof image);
    texts_end = TEXTS;
    put(RELEASE, 25, 1);
    static const guint statics[] = {HEAP_LIST,   QUEUE,  CODE + IN_CODE + 6,
                                    JAVA_THREAD, LOADER, CLASS};
    for (guint i = 0; i < G_N_ELEMENTS(statics); i++)
        link_to(STATICS + 8 * i, statics[i]);
    put(HEAP_LIST, 1, 4);
    link_to(HEAP_LIST + 8, CODE_HEAP + 40);
    link_to(CODE_HEAP + 40, CODE_HEAP);
    link_to(CODE_HEAP, CODE);
    link_to(CODE_HEAP + 8, SIZE);
    link_to(CODE_HEAP + 16, SEGMENT_MAP);
    put(CODE_HEAP + 32, g_bit_storage(BLOCK - 1), 4);
    add_method();
    add_code();
    add_thread();
}

static void damage(const uint8_t *changes, size_t count)
{
    for (const uint8_t *at = changes; at < changes + count * CHANGE_BYTES; at += CHANGE_BYTES) {
        guint where = (at[0] | at[1] << 8U) % SIZE, kind = at[2] % 4;
        gint16 value = (gint16)(at[3] | at[4] << 8);
        if (kind == 0)
            link_to(where & ~7U, (guint)value % SIZE);
        else
            put(where, (guint64)value, kind == 1 ? 1 : kind == 2 ? 4 : 8);
    }
}

/* Returns the lines of the frames, as text. */
static char *walk(PmHotspotReader *reader)
{
    const PmMemory *memory = reader->vm.memory;
    PmRegisters registers = {.pc = pm_memory_word(memory, BASE + REGISTERS)};
    enum { SENDER_SP = 13 }; /* on both processors */
    const int numbers[] = {pm_arch.sp, pm_arch.fp, pm_hotspot_abi.method_register, SENDER_SP};
    for (guint64 i = 0; i < G_N_ELEMENTS(numbers); i++)
        pm_register_set(&registers, numbers[i],
                        pm_memory_word(memory, BASE + REGISTERS + 8 + 8 * i));
    static guint8 staged[PM_MAX_STAGED_BYTES];
    PmRegion stack = {BASE + STACK, CODE - STACK, image + STACK};
    PmThread thread = {
        .staged_size = pm_hotspot_reader_stage(reader, &(PmStagedThread){1, &registers, 0, &stack},
                                               staged, sizeof staged)};
    g_autofree guint8 *exact = thread.staged = g_memdup2(staged, thread.staged_size);
    pm_hotspot_reader_refresh(reader);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(PmSite));
    for (PmStep step = PM_STEP_TO_CALLER; step == PM_STEP_TO_CALLER && sites->len < MAX_FRAMES;) {
        g_array_append_vals(sites, &(PmSite){registers.pc - (sites->len > 0)}, 1);
        PmWalkedFrame frame = {&thread, memory, sites,
                               &g_array_index(sites, PmSite, sites->len - 1), &registers};
        PmRegisters caller = {.pc = 0};
        step = pm_hotspot_step(reader, &frame, &caller);
        registers = caller;
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < reader->scopes->len; i++) {
        const PmHotspotScope *scope = &g_array_index(reader->scopes, PmHotspotScope, i);
        g_assert_true(*scope->function && scope->line >= 0);
        g_string_append_printf(text, "%s:%d;", scope->function, scope->line);
    }
    return g_string_free(text, FALSE);
}

static guint64 look_up(const void *data G_GNUC_UNUSED, const char *name)
{
    return BASE + EXPORTS + (guint64)(g_str_hash(name) % 4) * 8;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t changes = size / CHANGE_BYTES, early = (changes + 1) / 2;
    build();
    damage(data, early);
    PmHotspotCopy memory = pm_hotspot_copy(BASE, image, SIZE);
    PmHotspotVm vm = {&memory.memory};
    g_autoptr(GHashTable) vm_structs = pm_hotspot_vm_structs_read(vm.memory, look_up, NULL);
    g_assert_true(pm_hotspot_layout_find(vm.memory, vm_structs, &vm.layout) != PM_HOTSPOT_READY);
    vm.layout = layout;
    vm.layout.version = image[RELEASE];
    PmHotspotReader *reader = pm_hotspot_reader_create(&vm);
    if (!reader)
        return 0;
    reader->continuations = (PmHotspotContinuations){&reader->vm,
                                                     reader->continuations.stubs,
                                                     reader->call_stub_return,
                                                     .entry_in_thread = 8,
                                                     .tail = 8,
                                                     .parent = 8,
                                                     .sp = 16,
                                                     .bottom = 20,
                                                     .stack = 32};
    g_autofree char *first = walk(reader);
    damage(data + early * CHANGE_BYTES, changes - early);
    g_autofree char *second = walk(reader);
#define ADD "shop.Cart$$Lambda.lambda$add:"
    if (changes == 0) {
        g_assert_cmpstr(first, ==,
                        ADD "8;" ADD "7;" ADD "7;" ADD "8;" ADD "7;"
                            "jdk.internal.vm.Continuation.enterSpecial:0;[call stub]:0;");
        g_assert_cmpstr(second, ==, first);
    }
    pm_hotspot_reader_destroy(reader);
    return 0;
}
