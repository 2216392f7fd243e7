#include "runtime/v8/staging.h"

#include "arch/v8_abi.h"

#include <string.h>
#include <sys/uio.h>

/* These keep the stop well within its deadline. */
enum { MAX_CLOSURES = 1024, MAX_NEW_FUNCTIONS = 192, MAX_FAILED_READS = 16 };

enum { SET_SIZE = 2 * MAX_CLOSURES, MEMO_BITS = 12, MAX_FRAME_SIZE = 8 << 20 };

/* In stops. The longer it is, the more often an address has been reused, and a frame is lost. */
enum { MEMO_LIFETIME = 1024 };

typedef struct {
    PmV8Identity identity;
    guint64 expires;
} Memo;

struct PmV8Staging {
    const PmProcess *process;
    PmV8Heap *heap;
    guint64 stops;
    gsize count;
    guint16 set[SET_SIZE]; /* indices in `closures`, plus one */
    guint64 closures[MAX_CLOSURES], shared[MAX_CLOSURES];
    struct iovec remote[MAX_CLOSURES];
    Memo memos[1 << MEMO_BITS];
};

G_STATIC_ASSERT(MAX_CLOSURES * sizeof(PmV8Staged) <= PM_MAX_STAGED_BYTES);

PmV8Staging *pm_v8_staging_create(const PmProcess *process, PmV8Heap *heap)
{
    PmV8Staging *staging = g_new(PmV8Staging, 1);
    explicit_bzero(staging, sizeof *staging); /* takes the page faults outside any stop */
    staging->process = process;
    staging->heap = heap;
    return staging;
}

void pm_v8_staging_destroy(PmV8Staging *staging)
{
    g_free(staging);
}

static gsize hash(guint64 pointer)
{
    return pointer * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS);
}

static void add_closure(PmV8Staging *staging, guint64 closure)
{
    if (!pm_v8_is_pointer(closure) || staging->count == MAX_CLOSURES)
        return;
    gsize at = hash(closure) % SET_SIZE;
    for (; staging->set[at] != 0; at = (at + 1) % SET_SIZE)
        if (staging->closures[staging->set[at] - 1] == closure)
            return;
    staging->closures[staging->count++] = closure;
    staging->set[at] = (guint16)staging->count;
}

static guint64 word_at(const PmRegion *stack, gsize offset)
{
    guint64 word = 0;
    if (offset <= stack->size - sizeof word)
        memcpy(&word, stack->bytes + offset, sizeof word);
    return word;
}

/*
 * C code can break the chain of frame pointers, so this looks at every word: a frame of JavaScript
 * has its caller's frame pointer, and below that a context and a closure.
 */
static void find_closures(PmV8Staging *staging, const PmRegion *stack)
{
    const PmV8Layout *layout = &staging->heap->layout;
    for (gsize at = -stack->start % PM_V8_WORD; at + PM_V8_WORD <= stack->size; at += PM_V8_WORD) {
        guint64 distance;
        memcpy(&distance, stack->bytes + at, sizeof distance);
        distance -= stack->start + at;
        if ((distance & ~(guint64)(MAX_FRAME_SIZE - PM_V8_WORD)) == 0 &&
            pm_v8_is_pointer(word_at(stack, at + (gsize)layout->frame.marker)))
            add_closure(staging, word_at(stack, at + (gsize)layout->frame.function));
    }
}

/* Returns how many of the pointers from `first` on were read. */
static gsize read_some(PmV8Staging *staging, gsize first)
{
    const PmProcess *process = staging->process;
    gsize count = staging->count - first;
    struct iovec local = {&staging->shared[first], count * PM_V8_WORD};
    if (process->offline)
        return pm_memory_read(&process->memory, GPOINTER_TO_SIZE(staging->remote[first].iov_base),
                              local.iov_base, PM_V8_WORD);
    ssize_t got = process_vm_readv(process->reader, &local, 1, &staging->remote[first], count, 0);
    return got < 0 ? 0 : (gsize)got / PM_V8_WORD;
}

/* A closure that the collector is moving has lost only its first word. */
static void read_shared(PmV8Staging *staging)
{
    guint64 offset = (guint64)staging->heap->layout.function_shared - 1;
    for (gsize i = 0; i < staging->count; i++) {
        staging->remote[i] =
            (struct iovec){GSIZE_TO_POINTER(staging->closures[i] + offset), PM_V8_WORD};
        staging->shared[i] = 0;
    }
    for (gsize done = 0, failures = 0; done < staging->count && failures < MAX_FAILED_READS;) {
        gsize got = read_some(staging, done);
        failures += got == 0;
        done += MAX(got, 1);
    }
}

gsize pm_v8_staging_run(PmV8Staging *staging, const PmStagedThread *thread,
                        guint8 buffer[PM_MAX_STAGED_BYTES])
{
    if (staging->count > 0)
        memset(staging->set, 0, sizeof staging->set);
    staging->count = 0;
    if (thread->stack)
        find_closures(staging, thread->stack);
    if (pm_register_known(thread->registers, (guint64)pm_v8_abi.function))
        add_closure(staging, thread->registers->value[pm_v8_abi.function]);
    read_shared(staging);
    staging->stops += staging->count > 0;

    gsize used = 0;
    for (gsize i = 0, identified = 0; i < staging->count; i++) {
        guint64 shared = staging->shared[i];
        Memo *memo = &staging->memos[hash(shared)];
        if (!pm_v8_is_pointer(shared))
            continue;
        if (memo->identity.pointer != shared || memo->expires < staging->stops) {
            if (identified++ >= MAX_NEW_FUNCTIONS)
                continue;
            *memo = (Memo){pm_v8_function_identify(staging->heap, shared, TRUE),
                           staging->stops + MEMO_LIFETIME};
        }
        memcpy(buffer + used, &(PmV8Staged){staging->closures[i], memo->identity},
               sizeof(PmV8Staged));
        used += sizeof(PmV8Staged);
    }
    return used;
}

void pm_v8_staging_report(PmV8Staging *staging, PmV8Identity identity, gboolean is_there)
{
    Memo *memo = &staging->memos[hash(identity.pointer)];
    if (memo->identity.pointer == identity.pointer && memo->identity.serial == identity.serial)
        memo->expires = is_there ? staging->stops + MEMO_LIFETIME : 0;
}
