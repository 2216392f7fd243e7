#include "runtime/python/code.h"

#include "runtime/python/lines.h"
#include "runtime/python/qualname.h"

enum { MAX_CACHED_BYTES = 32 << 20, MAX_LINE_TABLE = 1 << 20 };

/* How many different code objects are read for one stack, which bounds the stop. */
enum { BATCH = 512, BATCH_SLOTS = 2 * BATCH };

/* After this many stacks, with no change to any cached code, one is checked only after the stop. */
enum { SIGHTINGS_TO_SETTLE = 16 };

typedef struct {
    PmPythonCode code;
    GBytes *line_table; /* may be NULL */
    int first_line;
    guint64 fingerprint;
    guint64 era, last_stack;
    guint sightings; /* in that era */
} Entry;

/* Code objects that are read together, each once. */
typedef struct {
    guint count;
    guint16 slots[BATCH_SLOTS]; /* by the hash of an address: its index plus one */
    PmPythonObject codes[BATCH], names[BATCH];
    guint64 fingerprints[BATCH];
} Batch;

struct PmPythonCodes {
    const PmPython *python;
    GHashTable *entries;
    gsize bytes;
    guint64 era;    /* a new one begins whenever cached code turns out to be gone */
    guint64 stacks; /* how many were confirmed */
    Batch batch;
};

static void free_entry(void *data)
{
    Entry *entry = data;
    g_free(entry->code.name);
    g_free(entry->code.file);
    g_bytes_unref(entry->line_table);
    g_free(entry);
}

PmPythonCodes *pm_python_codes_create(const PmPython *python)
{
    enum { WARM = 96 };
    PmPythonCodes *codes = g_new0(PmPythonCodes, 1);
    codes->python = python;
    codes->entries = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
    /* This takes the usual page faults outside any stop. */
    memset(codes->batch.codes, 1, WARM * sizeof(PmPythonObject));
    memset(codes->batch.names, 1, WARM * sizeof(PmPythonObject));
    memset(codes->batch.fingerprints, 1, sizeof codes->batch.fingerprints);
    return codes;
}

void pm_python_codes_destroy(PmPythonCodes *codes)
{
    g_hash_table_unref(codes->entries);
    g_free(codes);
}

static Entry *find_entry(const PmPythonCodes *codes, guint64 address)
{
    return g_hash_table_lookup(codes->entries, GSIZE_TO_POINTER(address));
}

static guint64 mix(guint64 hash, guint64 word)
{
    hash = (hash ^ word) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static guint64 fingerprint_of(const PmPython *python, const PmPythonObject *code,
                              const PmPythonObject *name)
{
    const PmPythonLayout *layout = &python->layout;
    gsize size;
    const guint8 *text = pm_python_str_head(python, name, &size);
    if (!text || pm_python_field(code, PM_PY_OB_TYPE) != python->code_type ||
        !pm_python_object_is_alive(code))
        return 0;
    guint64 hash = mix(mix(0, name->address), pm_python_field(code, PM_PY_OB_SIZE));
    hash = mix(hash, pm_python_field(code, layout->code.filename));
    hash = mix(hash, pm_python_field(code, layout->code.line_table));
    hash = mix(hash, (guint32)pm_python_field(code, layout->code.first_line));
    for (gsize at = 0; at < size; at += sizeof hash) {
        guint64 word = 0;
        memcpy(&word, text + at, MIN(sizeof word, size - at));
        hash = mix(hash, word);
    }
    return hash | 1;
}

static void clear_batch(Batch *batch)
{
    batch->count = 0;
    memset(batch->slots, 0, sizeof batch->slots);
}

static guint16 *slot_of(Batch *batch, guint64 address)
{
    guint64 at = mix(0, address) % BATCH_SLOTS;
    while (batch->slots[at] != 0 && batch->codes[batch->slots[at] - 1].address != address)
        at = (at + 1) % BATCH_SLOTS;
    return &batch->slots[at];
}

static void add_to_batch(Batch *batch, guint64 address)
{
    guint16 *slot = slot_of(batch, address);
    if (*slot != 0 || address == 0 || batch->count == BATCH)
        return;
    batch->codes[batch->count].address = address;
    *slot = (guint16)++batch->count;
}

static void read_batch(const PmPython *python, Batch *batch)
{
    pm_python_objects_read(python, batch->codes, batch->count);
    for (guint i = 0; i < batch->count; i++)
        batch->names[i].address = pm_python_field(&batch->codes[i], python->layout.code.name);
    pm_python_objects_read(python, batch->names, batch->count);
    for (guint i = 0; i < batch->count; i++)
        batch->fingerprints[i] = fingerprint_of(python, &batch->codes[i], &batch->names[i]);
}

static guint64 fingerprint_in(Batch *batch, guint64 address)
{
    guint slot = *slot_of(batch, address);
    return slot != 0 ? batch->fingerprints[slot - 1] : 0;
}

void pm_python_codes_stage(PmPythonCodes *codes, PmPythonFrame *frames, guint count)
{
    clear_batch(&codes->batch);
    for (PmPythonFrame *frame = frames; frame < frames + count; frame++) {
        const Entry *entry = find_entry(codes, frame->code);
        frame->is_assumed =
            entry && entry->era == codes->era && entry->sightings >= SIGHTINGS_TO_SETTLE;
        if (frame->is_assumed)
            frame->fingerprint = entry->fingerprint;
        else
            add_to_batch(&codes->batch, frame->code);
    }
    read_batch(codes->python, &codes->batch);
    for (PmPythonFrame *frame = frames; frame < frames + count; frame++)
        if (!frame->is_assumed)
            frame->fingerprint = fingerprint_in(&codes->batch, frame->code);
}

static gboolean read_code(const PmPython *python, const PmPythonFrame *frame, PmPythonObject *code,
                          PmPythonObject *name)
{
    return pm_python_object_read(python, frame->code, code) &&
           pm_python_object_read(python, pm_python_field(code, python->layout.code.name), name) &&
           fingerprint_of(python, code, name) == frame->fingerprint;
}

/* The scope, the file and the lines are the code's own only if it is still there after they were
 * read. */
static Entry *load(const PmPython *python, const PmPythonFrame *frame)
{
    const PmPythonLayout *layout = &python->layout;
    PmPythonObject code, name;
    if (!read_code(python, frame, &code, &name))
        return NULL;
    guint64 file = pm_python_field(&code, layout->code.filename);
    g_autofree char *own = pm_python_str_text(python, &name);
    g_autofree char *scope =
        layout->minor < 11 ? pm_python_qualname_prefix(python, &code, frame->globals) : NULL;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .code = {g_strconcat(scope ?: "", own, NULL), pm_python_str_read(python, file)},
        .line_table = pm_python_bytes_read(python, pm_python_field(&code, layout->code.line_table),
                                           MAX_LINE_TABLE),
        .first_line = (int)pm_python_field(&code, layout->code.first_line),
        .fingerprint = frame->fingerprint,
    };
    if (!own || !read_code(python, frame, &code, &name)) {
        free_entry(entry);
        return NULL;
    }
    /* _Py_InitCleanup, which only a call that has been specialised puts under an `__init__`. */
    entry->code.is_shim = file == name.address && g_str_equal(entry->code.name, "__init__");
    return entry;
}

static gsize size_of(const Entry *entry)
{
    return sizeof *entry + strlen(entry->code.name) + strlen(entry->code.file ?: "") +
           (entry->line_table ? g_bytes_get_size(entry->line_table) : 0);
}

static Entry *confirm(PmPythonCodes *codes, const PmPythonFrame *frame)
{
    Entry *entry = find_entry(codes, frame->code);
    if (frame->fingerprint == 0)
        return NULL;
    if (frame->is_assumed && fingerprint_in(&codes->batch, frame->code) != frame->fingerprint) {
        codes->era++;
        return NULL;
    }
    if (entry && entry->fingerprint == frame->fingerprint)
        return entry;
    codes->era += entry != NULL;
    /* An entry that this stack uses must stay. */
    if ((entry && entry->last_stack == codes->stacks) || codes->bytes > 2 * (gsize)MAX_CACHED_BYTES)
        return NULL;
    entry = load(codes->python, frame);
    if (entry) {
        codes->bytes += size_of(entry);
        g_hash_table_insert(codes->entries, GSIZE_TO_POINTER(frame->code), entry);
    }
    return entry;
}

static void count_sighting(const PmPythonCodes *codes, Entry *entry)
{
    if (entry->era != codes->era)
        entry->sightings = 0;
    entry->sightings +=
        entry->last_stack != codes->stacks && entry->sightings < SIGHTINGS_TO_SETTLE;
    entry->era = codes->era;
    entry->last_stack = codes->stacks;
}

void pm_python_codes_confirm(PmPythonCodes *codes, PmPythonFrame *frames, guint count)
{
    if (codes->bytes > MAX_CACHED_BYTES) {
        g_hash_table_remove_all(codes->entries);
        codes->bytes = 0;
    }
    codes->stacks++;
    clear_batch(&codes->batch);
    for (guint i = 0; i < count; i++)
        if (frames[i].is_assumed)
            add_to_batch(&codes->batch, frames[i].code);
    read_batch(codes->python, &codes->batch);
    for (guint i = 0; i < count; i++) {
        Entry *entry = confirm(codes, &frames[i]);
        if (entry)
            count_sighting(codes, entry);
        else
            frames[i].code = 0;
    }
}

const PmPythonCode *pm_python_codes_find(const PmPythonCodes *codes, guint64 address)
{
    return (const PmPythonCode *)find_entry(codes, address);
}

int pm_python_code_line(const PmPython *python, const PmPythonCode *code, gint32 offset)
{
    const Entry *entry = (const Entry *)code;
    if (offset < 0)
        return MAX(entry->first_line, 0);
    if (!entry->line_table) /* in 3.9, a function of one line has an empty one */
        return python->layout.minor == 9 ? MAX(entry->first_line, 0) : 0;
    return pm_python_line(python->layout.minor, entry->line_table, entry->first_line,
                          (guint)offset);
}
