/* Where things are in V8's objects and frames. */
#pragma once

#include "symbols/elf_file.h"

enum { PM_V8_MAX_BYTECODES = 256, PM_V8_OPERAND_SCALES = 3 };

/* All of it is the target's word, so an offset may be anything. -1 is what this version lacks. */
typedef struct {
    int tagged_size;
    struct {
        int first_nonstring, shared, shared_wrapper, script, debug_info, scope, bytecode;
        int interpreter_data, code, stream, bytes, trusted_bytes, oddball;
    } type; /* instance types */
    int map_type, function_shared, array_length, array_data;
    struct {
        int length, chars, first, second, parent, offset, actual, resource;
    } string;
    struct {
        int data, name_or_scope, script, flags;
    } shared; /* SharedFunctionInfo */
    struct {
        int source, name, line_offset, column_offset, type, id;
    } script;
    int debug_info_script;
    struct {
        int flags, start, locals_index, variables_index;
    } scope;
    struct {
        int positions, data;
    } bytecode;
    struct {
        int data, positions, stream, start, flags, size, kind_mask, baseline_kind;
    } code;
    int stream_header;
    struct {
        int literals, id, shared, inlinings;
    } deopt; /* indices in DeoptimizationData */
    struct {
        int marker, function, bytecode, bytecode_offset, wasm_type, regexp_type;
    } frame;                    /* offsets from the frame pointer, and types in a marker */
    int safepoint_count_index;  /* in the header of Maglev's table */
    const char *operand_counts; /* a digit for each opcode of a translation; never NULL */
    /* All 0 in a stripped binary that does not export them. */
    guint8 bytecode_sizes[PM_V8_OPERAND_SCALES][PM_V8_MAX_BYTECODES];
} PmV8Layout;

/* A table of ints by name, such as "class_Script__name" for v8dbg_class_Script__name__Object. */
GHashTable *pm_v8_constants_create(void);

/* Passes over a symbol that is no constant of V8's. */
void pm_v8_constants_add(GHashTable *constants, const char *symbol, int value);

/* The constants that the binary exports, with "major" and "minor" for V8's version. */
GHashTable *pm_v8_constants_read(const PmElfFile *file);

/* Returns NULL, or else a description of the V8 that cannot be read, such as "V8 10.2". */
char *pm_v8_layout_init(PmV8Layout *layout, GHashTable *constants);

void pm_v8_layout_read_bytecode_sizes(PmV8Layout *layout, const PmElfFile *file);
