#include "image.h"

#include "base/file.h"
#include "corefile/segments.h"
#include "proc/offline_process.h"

#include <unistd.h>

enum { WORD = 8, PAGE = 4096, MAX_MEMORY = 1 << 20, MAX_THREADS = 8 };

/* After the registers, by their DWARF numbers. Each PC begins another thread. */
enum { PC = PM_MAX_REGISTERS, THREAD_POINTER, IN_SYSCALL, ENTRY_POINT, MAIN_STACK };

static int open_proc(const PmOfflineProcess *offline, const char *name)
{
    const char *text = ((const FuzzImage *)offline)->text;
    return pm_offline_process_file(g_str_equal(name, "maps") ? text : NULL, strlen(text));
}

static int open_path(const PmOfflineProcess *offline G_GNUC_UNUSED, const char *path G_GNUC_UNUSED)
{
    return -1;
}

static int open_mapped(const PmOfflineProcess *offline, const PmMapping *wanted)
{
    const PmMemorySnapshot *snapshot = ((const FuzzImage *)offline)->target.core;
    int fd = pm_memory_file("", 0, NULL);
    for (guint i = 0; i < snapshot->areas->len; i++) {
        const PmArea *area = &g_array_index(snapshot->areas, PmArea, i);
        const PmMapping *mapping = pm_maps_find(snapshot->maps, area->range.start);
        if (wanted->inode != 0 && mapping->inode == wanted->inode && mapping->offset < MAX_MEMORY)
            g_assert_cmpint(
                pwrite(fd, area->bytes, mapping->end - mapping->start, (off_t)mapping->offset), >,
                0);
    }
    return fd;
}

static int open_perf_map(const PmOfflineProcess *offline G_GNUC_UNUSED)
{
    return -1;
}

static void area_deinit(void *area)
{
    g_free(((PmArea *)area)->bytes);
}

/* Each is a block of its own, so that a sanitizer sees a read past it. */
static void add_areas(PmMemorySnapshot *snapshot)
{
    guint64 room = MAX_MEMORY;
    g_array_set_clear_func(snapshot->areas, area_deinit);
    for (guint i = 0; i < snapshot->maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(snapshot->maps->mappings, PmMapping, i);
        guint64 size = mapping->end - mapping->start;
        if (!mapping->readable || size > room || mapping->end > PM_CORE_ADDRESS_LIMIT)
            continue;
        room -= size;
        g_array_append_val(snapshot->areas,
                           ((PmArea){{mapping->start, mapping->end}, g_malloc0(size)}));
    }
}

static void store(PmMemorySnapshot *snapshot, guint64 address, guint64 word)
{
    const PmArea *area = pm_ranges_find(snapshot->areas, address);
    if (!area || area->range.end - address < WORD)
        return;
    guint64 offset = address - area->range.start, size = area->range.end - area->range.start;
    memcpy(area->bytes + offset, &word, WORD);
    PmRange page = {area->range.start + offset / PAGE * PAGE,
                    area->range.start + MIN((offset / PAGE + 1) * PAGE, size)};
    if (pm_ranges_find(snapshot->used, address))
        return;
    g_array_append_val(snapshot->used, page);
    pm_ranges_sort(snapshot->used);
}

static void set_register(PmHeapTarget *target, guint64 number, guint64 word)
{
    GArray *threads = target->core->threads;
    if (number == PC && threads->len < MAX_THREADS) {
        PmFrozenThread next = {(int)threads->len + 1, "worker", .registers.pc = word};
        g_array_append_val(threads, next);
    }
    if (threads->len == 0)
        return;
    PmFrozenThread *thread = &g_array_index(threads, PmFrozenThread, threads->len - 1);
    if (number < (guint64)MIN(pm_arch.register_count, PM_MAX_REGISTERS))
        pm_register_set(&thread->registers, (int)number, word);
    else if (number == THREAD_POINTER)
        thread->thread_pointer = word;
    else if (number == IN_SYSCALL)
        thread->in_syscall = word != 0;
    else if (number == ENTRY_POINT)
        target->process->entry_point = word;
    else if (number == MAIN_STACK)
        target->process->at_random_address = word;
}

gboolean fuzz_image_init(FuzzImage *image, const uint8_t *data, size_t size)
{
    PmHeapTarget *target = &image->target;
    PmMemorySnapshot *snapshot = pm_memory_snapshot_create(NULL);
    *image = (FuzzImage){{&snapshot->memory, open_proc, open_path, open_mapped, open_perf_map},
                         g_strndup((const char *)data, size),
                         {.binaries = pm_binaries_create(NULL), .core = snapshot}};
    target->process = pm_process_from_offline(&image->offline);
    target->process->program = g_strdup("/app");
    target->space = pm_space_create(target->process, target->binaries);
    snapshot->maps = pm_maps_parse(image->text);
    add_areas(snapshot);
    for (size_t at = strlen(image->text) + 1; at + 2 * WORD <= size; at += 2 * WORD) {
        guint64 address = pm_word_at(data + at), word = pm_word_at(data + at + WORD);
        if (address <= MAIN_STACK)
            set_register(target, address, word);
        else
            store(snapshot, address, word);
    }
    return snapshot->threads->len > 0 && pm_space_refresh(target->space, NULL);
}

void fuzz_image_deinit(FuzzImage *image)
{
    pm_space_destroy(image->target.space);
    pm_binaries_destroy(image->target.binaries);
    pm_process_close(image->target.process);
    pm_memory_snapshot_destroy(image->target.core);
    g_free(image->text);
}

static guint64 vary(guint64 word, guint64 other, guint32 dice)
{
    guint64 amount = dice >> 8;
    switch (dice % 6) {
    case 0:
        return other;
    case 1:
        return other + (amount % 16 - 8) * WORD;
    case 2:
        return word + (amount % 16 - 8) * WORD;
    case 3:
        return word ^ G_GUINT64_CONSTANT(1) << amount % 64;
    case 4:
        return amount % 64 - 32;
    default:
        return other ^ other >> 12; /* a masked link within a page */
    }
}

/* Bytes that are added or removed spoil all the pairs after them, so most changes go by words. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
    size_t text = strnlen((const char *)data, size), start = MIN(text + 1, size);
    size_t words = (size - start) / WORD;
    if (words == 0 || seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, limit);
    if (seed % 8 == 1 && text > 0) {
        g_autofree guint8 *pairs = g_memdup2(data + text, size - text);
        size_t changed = LLVMFuzzerMutate(data, text, text + limit - MIN(size, limit));
        memcpy(data + changed, pairs, size - text);
        return changed + size - text;
    }
    guint8 *target = data + start + (size_t)g_random_int_range(0, (int)words) * WORD;
    guint8 *other = data + start + (size_t)g_random_int_range(0, (int)words) * WORD;
    memcpy(target, &(guint64){vary(pm_word_at(target), pm_word_at(other), g_random_int())}, WORD);
    return size;
}
