#include "preload/stacks.h"

#include "preload/cfi.h"
#include "preload/objects.h"
#include "preload/session.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RULE_BITS = 14, KNOWN_PAGES = 32, PAGE_BITS = 12 };

/* Threads share this without a lock: an entry that two have written at once fails its check. */
static struct {
    uint64_t check, rule;
} rules[1 << RULE_BITS];

/* Part of every key. It lies above the bits of an address. */
static uint64_t unloads;

static _Thread_local uintptr_t readable_pages[KNOWN_PAGES];

typedef struct {
    uintptr_t address, sp, fp;
    uint64_t unloads;
    unsigned depth;
    bool is_complete;
} Cursor;

void pm_stacks_forget(void)
{
    __atomic_fetch_add(&unloads, UINT64_C(1) << 47, __ATOMIC_RELAXED);
}

static inline PmCfiRule rule_at(const Cursor *cursor)
{
    const uint64_t scramble = UINT64_C(0xd6e8feb86659fd93);
    uint64_t key = cursor->address + cursor->unloads;
    typeof(*rules) *entry = &rules[key * scramble >> (64 - RULE_BITS)];
    PmCfiRule rule = {.bits = __atomic_load_n(&entry->rule, __ATOMIC_RELAXED)};
    if (PM_LIKELY(__atomic_load_n(&entry->check, __ATOMIC_RELAXED) == key + rule.bits * scramble))
        return rule;
    rule = pm_cfi_rule(cursor->address);
    __atomic_store_n(&entry->rule, rule.bits, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->check, key + rule.bits * scramble, __ATOMIC_RELAXED);
    return rule;
}

/* The kernel reads the set before it refuses the request, and sandboxes allow this call. */
__attribute__((noinline)) static bool probe(uintptr_t address)
{
    int before = errno;
    bool is_readable = address >> PAGE_BITS != 0 &&
                       syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 &&
                       errno == EINVAL;
    errno = before;
    if (is_readable)
        readable_pages[(address >> PAGE_BITS) % KNOWN_PAGES] = ~(address >> PAGE_BITS);
    return is_readable;
}

/* A wrong table, or the bottom of a fiber, can lead anywhere. */
static inline bool read_word(uintptr_t address, uintptr_t *value)
{
    uintptr_t page = address >> PAGE_BITS;
    if (address % sizeof *value != 0 ||
        !(PM_LIKELY(readable_pages[page % KNOWN_PAGES] == ~page) || probe(address)))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static inline uintptr_t saved_at(const Cursor *cursor, uintptr_t cfa, PmCfiBase base, int64_t words)
{
    return (PM_LIKELY(base == PM_FROM_CFA) ? cfa
            : base == PM_FROM_SP           ? cursor->sp
                                           : cursor->fp) +
           (uintptr_t)words * sizeof cfa;
}

__attribute__((always_inline)) static inline bool step(Cursor *cursor)
{
    PmCfiRule rule = rule_at(cursor);
    cursor->is_complete = rule.kind == PM_CFI_ROOT;
    if (rule.kind < PM_CFI_CALL || ++cursor->depth == PM_RING_MAX_DEPTH)
        return false;
    uintptr_t cfa = (rule.cfa_is_from_fp ? cursor->fp : cursor->sp) + (uintptr_t)rule.cfa_offset;
    uintptr_t caller, fp = rule.fp_is_lost ? 0 : cursor->fp;
    if ((rule.cfa_is_saved && !read_word(cfa, &cfa)) ||
        !read_word(saved_at(cursor, cfa, rule.ra_base, rule.ra_words), &caller) ||
        (rule.fp_base != PM_FROM_NOWHERE &&
         !read_word(saved_at(cursor, cfa, rule.fp_base, rule.fp_words), &fp)) ||
        caller == 0)
        return false;
    cursor->address = (caller & PM_CODE_ADDRESS_MASK) - (rule.kind == PM_CFI_CALL);
    cursor->sp = cfa;
    cursor->fp = fp;
    return true;
}

static uint64_t *sent_entry(uint64_t id)
{
    return &pm_process->sent[id >> (64 - PM_SENT_BITS)];
}

static void send_module(const Cursor *cursor)
{
    PmObject object;
    if (!pm_object_find(cursor->address, &object))
        return;
    uint64_t id = pm_mix(pm_mix((uintptr_t)object.segments + cursor->unloads));
    if (pm_load(sent_entry(id)) == id)
        return;
    uintptr_t start, end;
    pm_object_span(&object, &start, &end);
    size_t size;
    const void *build_id = pm_object_build_id(&object, &size);
    const char *path = *object.name ? object.name : pm_session_program();
    pm_send_data(build_id, size);
    pm_send_data(path, strlen(path));
    pm_send(PM_SLOT_MODULE, 0, PM_WORDS(start, end, object.bias, size));
    pm_store(sent_entry(id), id);
}

/* It walks again, since the program's stack may have no room for a list of addresses. */
__attribute__((noinline)) static void send_new(Cursor first, uint64_t id)
{
    Cursor cursor = first;
    do
        send_module(&cursor);
    while (step(&cursor));
    uint64_t words[PM_RING_WORDS];
    unsigned count = 0;
    cursor = first;
    for (bool has_more = true; has_more;) {
        words[count++] = cursor.address;
        has_more = step(&cursor);
        if (has_more && count < PM_RING_WORDS)
            continue;
        pm_send_data(words, count * sizeof *words);
        count = 0;
    }
    pm_send(PM_SLOT_STACK, 0, PM_WORDS(id, cursor.is_complete));
    pm_store(sent_entry(id), id);
}

uint64_t pm_stack_send(PmCallSite site)
{
    const Cursor first = {(site.record->return_address & PM_CODE_ADDRESS_MASK) - 1, site.sp,
                          site.record->fp, __atomic_load_n(&unloads, __ATOMIC_RELAXED)};
    Cursor cursor = first;
    uint64_t id = first.unloads;
    do
        id = pm_mix(id + cursor.address);
    while (step(&cursor));
    if (pm_load(sent_entry(id)) != id)
        send_new(first, id);
    return id;
}
