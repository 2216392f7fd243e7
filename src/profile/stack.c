#include "profile/stack.h"

#include <string.h>

struct PmPool {
    GHashTable *texts;
    GHashTable *frames;
    GHashTable *stacks;
    GPtrArray *blocks; /* in which all of those lie, close together */
    char *next;
    gsize left, bytes;
};

enum { LEAST_BLOCK = 1 << 10, MOST_BLOCK = 256 << 10, TABLE_SLOT = 24 };

/* IDs are computed on first use: a recording that is never stored does not need them. */
typedef struct {
    PmFrame frame;
    PmId id, outline_id;
} PooledFrame;

typedef struct {
    PmStack stack;
    PmId id;
    const PmFrame *frames[];
} PooledStack;

static guint64 mix(guint64 hash, guint64 value)
{
    hash = (hash ^ value) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

/* The seed moves with the program, so no one can prepare texts that all collide. */
static guint text_hash(const void *key)
{
    const char *text = key;
    gsize left = strlen(text);
    guint64 hash = mix((guintptr)text_hash, left), word = 0;
    for (; left >= sizeof word; left -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; left > 0; left--)
        word = word << 8 | (guchar)*text++;
    return (guint)mix(hash, word);
}

static guint frame_hash(const void *key)
{
    const PmFrame *frame = key;
    guint64 hash = mix(mix(frame->flags, (guintptr)frame->function), (guintptr)frame->file);
    hash = mix(mix(mix(hash, (guintptr)frame->module), (guintptr)frame->build_id),
               (guintptr)frame->runtime);
    return (guint)mix(mix(hash, frame->address), (guint)frame->line);
}

static gboolean frame_equal(const void *left, const void *right)
{
    const PmFrame *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->module == b->module &&
           a->line == b->line && a->flags == b->flags && a->build_id == b->build_id &&
           a->address == b->address && a->runtime == b->runtime;
}

static guint stack_hash(const void *key)
{
    const PmStack *stack = key;
    guint64 hash = (guint)stack->complete;
    for (guint i = 0; i < stack->depth; i++)
        hash = mix(hash, (guintptr)stack->frames[i]);
    return (guint)hash;
}

static gboolean stack_equal(const void *left, const void *right)
{
    const PmStack *a = left, *b = right;
    return a->depth == b->depth && a->complete == b->complete &&
           (a->depth == 0 || memcmp(a->frames, b->frames, a->depth * sizeof(void *)) == 0);
}

PmPool *pm_pool_create(void)
{
    PmPool *pool = g_new0(PmPool, 1);
    pool->texts = g_hash_table_new(text_hash, g_str_equal);
    pool->frames = g_hash_table_new(frame_hash, frame_equal);
    pool->stacks = g_hash_table_new(stack_hash, stack_equal);
    pool->blocks = g_ptr_array_new_with_free_func(g_free);
    return pool;
}

void pm_pool_destroy(PmPool *pool)
{
    g_hash_table_unref(pool->stacks);
    g_hash_table_unref(pool->frames);
    g_hash_table_unref(pool->texts);
    g_ptr_array_unref(pool->blocks);
    g_free(pool);
}

gsize pm_pool_bytes(const PmPool *pool)
{
    return pool->bytes;
}

static void *allocate(PmPool *pool, gsize size)
{
    size = (size + sizeof(gint64) - 1) / sizeof(gint64) * sizeof(gint64);
    if (size > pool->left) {
        pool->left = MAX(size, CLAMP(pool->bytes, LEAST_BLOCK, MOST_BLOCK));
        pool->next = g_malloc(pool->left);
        g_ptr_array_add(pool->blocks, pool->next);
        pool->bytes += pool->left;
    }
    pool->bytes += TABLE_SLOT;
    pool->left -= size;
    pool->next += size;
    return pool->next - size;
}

static char *valid_and_bounded(const char *text)
{
    char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, PM_MAX_NAME));
    if (strlen(valid) > PM_MAX_NAME)
        *g_utf8_find_prev_char(valid, valid + PM_MAX_NAME + 1) = '\0';
    return valid;
}

const char *pm_pool_text(PmPool *pool, const char *text)
{
    if (!text)
        return NULL;
    const char *known = g_hash_table_lookup(pool->texts, text);
    if (known)
        return known;
    g_autofree char *valid = valid_and_bounded(text);
    known = g_hash_table_lookup(pool->texts, valid);
    if (known)
        return known;
    gsize size = strlen(valid) + 1;
    char *copy = memcpy(allocate(pool, size), valid, size);
    g_hash_table_add(pool->texts, copy);
    return copy;
}

const PmFrame *pm_pool_frame_of_texts(PmPool *pool, const PmFrame *frame)
{
    PooledFrame key = {.frame = *frame};
    key.frame.address = frame->build_id ? frame->address : 0;
    PooledFrame *pooled = g_hash_table_lookup(pool->frames, &key);
    if (!pooled) {
        pooled = allocate(pool, sizeof key);
        *pooled = key;
        g_hash_table_add(pool->frames, pooled);
    }
    return &pooled->frame;
}

const PmFrame *pm_pool_frame(PmPool *pool, const PmFrame *frame)
{
    PmFrame own = *frame;
    own.function = pm_pool_text(pool, frame->function);
    own.file = pm_pool_text(pool, frame->file);
    own.module = pm_pool_text(pool, frame->module);
    own.build_id = pm_pool_text(pool, frame->build_id);
    own.runtime = pm_pool_text(pool, frame->runtime);
    return pm_pool_frame_of_texts(pool, &own);
}

const PmStack *pm_pool_stack(PmPool *pool, const GPtrArray *frames, gboolean complete)
{
    PmStack key = {.complete = complete != FALSE};
    if (frames) {
        key.frames = (const PmFrame *const *)frames->pdata;
        key.depth = MIN(frames->len, PM_MAX_DEPTH);
        key.complete = complete && frames->len <= PM_MAX_DEPTH;
    }
    PooledStack *pooled = g_hash_table_lookup(pool->stacks, &key);
    if (!pooled) {
        pooled = allocate(pool, sizeof *pooled + key.depth * sizeof(void *));
        pooled->id = 0;
        for (guint i = 0; i < key.depth; i++)
            pooled->frames[i] = key.frames[i];
        pooled->stack = (PmStack){pooled->frames, key.depth, key.complete};
        g_hash_table_add(pool->stacks, pooled);
    }
    return &pooled->stack;
}

PmId pm_frame_id(const PmFrame *frame)
{
    PooledFrame *pooled = (PooledFrame *)frame;
    if (pooled->id == 0) {
        GChecksum *fields = pm_id_begin();
        pm_id_add_text(fields, frame->function);
        pm_id_add_text(fields, frame->file);
        pm_id_add_text(fields, frame->module);
        pm_id_add_number(fields, frame->line);
        pm_id_add_number(fields, frame->flags);
        /* A frame of a version 1 store keeps the ID that it has there. */
        if (frame->build_id || frame->runtime) {
            pm_id_add_text(fields, frame->build_id);
            pm_id_add_number(fields, (gint64)frame->address);
            pm_id_add_text(fields, frame->runtime);
        }
        pooled->id = pm_id_finish(fields);
    }
    return pooled->id;
}

PmId pm_stack_id(const PmStack *stack)
{
    PooledStack *pooled = (PooledStack *)stack;
    if (pooled->id == 0) {
        GChecksum *fields = pm_id_begin();
        pm_id_add_number(fields, stack->complete);
        for (guint i = 0; i < stack->depth; i++)
            pm_id_add_number(fields, pm_frame_id(stack->frames[i]));
        pooled->id = pm_id_finish(fields);
    }
    return pooled->id;
}

gboolean pm_frame_is_fully_named(const PmFrame *frame)
{
    /* A stripped Go program has files and lines, but no inlined calls. */
    return frame->file && !g_str_has_suffix(frame->file, ".go");
}

static PmId frame_outline_id(const PmFrame *frame)
{
    PooledFrame *pooled = (PooledFrame *)frame;
    if (pooled->outline_id != 0)
        return pooled->outline_id;
    if (!pm_frame_is_fully_named(frame))
        return pooled->outline_id = pm_frame_id(frame);
    GChecksum *fields = pm_id_begin();
    pm_id_add_text(fields, frame->function);
    pm_id_add_text(fields, frame->module);
    pm_id_add_text(fields, frame->build_id);
    pm_id_add_number(fields, frame->flags);
    return pooled->outline_id = pm_id_finish(fields);
}

PmId pm_stack_outline_id(const PmStack *stack)
{
    guint64 hash = (guint)stack->complete;
    for (guint i = 0; i < stack->depth; i++)
        hash = mix(hash, (guint64)frame_outline_id(stack->frames[i]));
    return (PmId)(hash | 1);
}

void *pm_stack_key_by_lines(const PmStack *stack)
{
    guint64 key = (guint64)pm_stack_outline_id(stack);
    for (guint i = 0; i < stack->depth; i++)
        key = key * G_GUINT64_CONSTANT(0x100000001b3) + (guint)stack->frames[i]->line;
    return GSIZE_TO_POINTER(key);
}
