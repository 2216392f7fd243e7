#include "runtime/v8/layout.h"

#include "symbols/symtab.h"

#include <string.h>

#define PREFIX "v8dbg_"
#define MAJOR "_ZN2v88internal7Version6major_E"
#define MINOR "_ZN2v88internal7Version6minor_E"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define AT(member) offsetof(PmV8Layout, member)

enum { VERSIONS = 3, REQUIRED = 0, ABSENT = -1 };

/* Those of Node.js 20, 22 and 24. A release line of Node.js keeps its version of V8. */
static const int versions[VERSIONS][2] = {{11, 3}, {12, 4}, {13, 6}};

/* Node.js 20 is built without Maglev, for which alone these are needed. */
static const char *const operand_counts[VERSIONS] = {
    "",
    "5333213432103311111111111111111101111121",
    "643321343331003311101111111111111111101111121",
};

/* The exported constant wins. Each version has a value for what it does not export. */
static const struct {
    gsize at;
    const char *constant;
    int otherwise[VERSIONS];
} fields[] = {
    {AT(tagged_size), "TaggedSize"},
    {AT(type.first_nonstring), "FirstNonstringType"},
    {AT(type.shared), "type_SharedFunctionInfo"},
    {AT(type.shared_wrapper), "type_SharedFunctionInfoWrapper", {ABSENT, ABSENT}},
    {AT(type.script), "type_Script"},
    {AT(type.debug_info), "type_DebugInfo"},
    {AT(type.scope), "type_ScopeInfo"},
    {AT(type.bytecode), "type_BytecodeArray"},
    {AT(type.interpreter_data), "type_InterpreterData"},
    {AT(type.code), "type_Code"},
    {AT(type.stream), "type_InstructionStream"},
    {AT(type.bytes), "type_ByteArray"},
    {AT(type.trusted_bytes), "type_TrustedByteArray", {ABSENT}},
    {AT(type.oddball), "type_Oddball", {131, 131, 131}},
    {AT(map_type), "class_Map__instance_type"},
    {AT(function_shared), "class_JSFunction__shared"},
    {AT(array_length), "class_FixedArrayBase__length"},
    {AT(array_data), "class_FixedArray__data"},
    {AT(string.length), "class_String__length"},
    {AT(string.chars), "class_SeqOneByteString__chars"},
    {AT(string.first), "class_ConsString__first"},
    {AT(string.second), "class_ConsString__second"},
    {AT(string.parent), "class_SlicedString__parent"},
    {AT(string.offset), "class_SlicedString__offset"},
    {AT(string.actual), "class_ThinString__actual"},
    {AT(string.resource), "class_ExternalString__resource"},
    {AT(shared.data), "class_SharedFunctionInfo__function_data", {8, 8, 8}},
    {AT(shared.name_or_scope), "class_SharedFunctionInfo__name_or_scope_info"},
    {AT(shared.script), "class_SharedFunctionInfo__script", {32}},
    {AT(shared.flags), "class_SharedFunctionInfo__flags"},
    {AT(script.source), "class_Script__source"},
    {AT(script.name), "class_Script__name"},
    {AT(script.line_offset), NULL, {24, 24, 24}},
    {AT(script.column_offset), NULL, {32, 32, 32}},
    {AT(script.type), NULL, {48, 48, 48}},
    {AT(script.id), NULL, {64, 64, 64}},
    {AT(debug_info_script), NULL, {24, ABSENT, ABSENT}},
    {AT(scope.flags), NULL, {12, 12, 8}}, /* the upper half of a Smi, and later an int */
    {AT(scope.start), NULL, {ABSENT, ABSENT, 32}},
    {AT(scope.locals_index), "scopeinfo_idx_ncontextlocals"},
    {AT(scope.variables_index), "scopeinfo_idx_first_vars"},
    {AT(bytecode.positions), NULL, {32, 24, 24}},
    {AT(bytecode.data), "class_BytecodeArray__data"},
    {AT(code.data), "class_Code__deoptimization_data", {16, 8, 8}},
    {AT(code.positions), "class_Code__source_position_table", {24, 16, 16}},
    {AT(code.stream), "class_Code__instruction_stream", {32}},
    {AT(code.start), "class_Code__instruction_start", {40}},
    {AT(code.flags), "class_Code__flags", {48}},
    {AT(code.size), "class_Code__instruction_size", {56}},
    {AT(code.kind_mask), "CodeKindFieldMask"},
    {AT(code.baseline_kind), "CodeKindBaseline"},
    {AT(stream_header), "class_InstructionStream__instruction_start"},
    {AT(deopt.literals), "DeoptimizationDataLiteralArrayIndex"},
    {AT(deopt.id), "DeoptimizationDataOptimizationIdIndex"},
    {AT(deopt.shared), "DeoptimizationDataSharedFunctionInfoIndex", {6, 6, 7}},
    {AT(deopt.inlinings), "DeoptimizationDataInliningPositionsIndex"},
    {AT(safepoint_count_index), NULL, {ABSENT, ABSENT, 1}}, /* else it comes first */
    {AT(frame.marker), "off_fp_context_or_frame_type"},
    {AT(frame.function), "off_fp_function"},
    {AT(frame.bytecode), "off_fp_bytecode_array"},
    {AT(frame.bytecode_offset), "off_fp_bytecode_offset"},
    {AT(frame.wasm_type), "frametype_WasmFrame", {ABSENT, ABSENT, ABSENT}},
    {AT(frame.regexp_type), "frametype_IrregexpFrame"},
};

GHashTable *pm_v8_constants_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void pm_v8_constants_add(GHashTable *constants, const char *symbol, int value)
{
    char *name = g_str_equal(symbol, MAJOR)         ? g_strdup("major")
                 : g_str_equal(symbol, MINOR)       ? g_strdup("minor")
                 : g_str_has_prefix(symbol, PREFIX) ? g_strdup(symbol + strlen(PREFIX))
                                                    : NULL;
    if (!name)
        return;
    /* The last part is a C++ type, whose spelling changes between versions. */
    char *type = g_strrstr(name, "__");
    if (type)
        *type = '\0';
    g_hash_table_insert(constants, name, GINT_TO_POINTER(value));
}

typedef struct {
    const PmElfFile *file;
    GHashTable *constants;
} Reading;

static gboolean add_export(const char *name, const GElf_Sym *symbol, void *data)
{
    const Reading *reading = data;
    if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT)
        return TRUE;
    gsize available;
    const guint8 *bytes = pm_elf_file_at(reading->file, symbol->st_value, &available);
    int value = 0; /* one that is 0 has no bytes in the file */
    if (bytes && available >= sizeof value)
        memcpy(&value, bytes, sizeof value);
    pm_v8_constants_add(reading->constants, name, value);
    return TRUE;
}

GHashTable *pm_v8_constants_read(const PmElfFile *file)
{
    Reading reading = {file, pm_v8_constants_create()};
    pm_dynamic_symbols_visit(file, add_export, &reading);
    return reading.constants;
}

static int constant(GHashTable *constants, const char *name)
{
    return name ? GPOINTER_TO_INT(g_hash_table_lookup(constants, name)) : 0;
}

char *pm_v8_layout_init(PmV8Layout *layout, GHashTable *constants)
{
    int major = constant(constants, "major"), minor = constant(constants, "minor"), version = 0;
    while (version < VERSIONS && (versions[version][0] != major || versions[version][1] != minor))
        version++;
    if (version == VERSIONS)
        return g_strdup_printf("V8 %d.%d", major, minor);
    *layout = (PmV8Layout){.operand_counts = operand_counts[version]};
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        int value = constant(constants, fields[i].constant) ?: fields[i].otherwise[version];
        if (value == REQUIRED || value < G_MININT16 || value > G_MAXINT16)
            return g_strdup_printf("V8 %d.%d without " PREFIX "%s", major, minor,
                                   fields[i].constant);
        G_STRUCT_MEMBER(int, layout, fields[i].at) = value;
    }
    if (layout->tagged_size != sizeof(guint64))
        return g_strdup_printf("V8 %d.%d with compressed pointers", major, minor);
    return NULL;
}

void pm_v8_layout_read_bytecode_sizes(PmV8Layout *layout, const PmElfFile *file)
{
    GElf_Sym symbol;
    gsize available;
    if (!pm_symtab_lookup(file, BYTECODE_SIZES, &symbol))
        return;
    const guint8 *sizes = pm_elf_file_at(file, symbol.st_value, &available);
    gsize count = symbol.st_size / PM_V8_OPERAND_SCALES;
    if (!sizes || available < symbol.st_size || count > PM_V8_MAX_BYTECODES)
        return;
    for (gsize scale = 0; scale < PM_V8_OPERAND_SCALES; scale++)
        memcpy(layout->bytecode_sizes[scale], sizes + scale * count, count);
}
