#include "heap/trace/ring_reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ANNOUNCED_EVERY = PM_RING_SLOTS / 4 };

typedef enum { IN_USE, WATCHED, DONE_LATE } SlotState;

struct PmRingReader {
    PmRing *ring;
    guint64 tail;
    guint8 states[PM_RING_SLOTS];
    GArray *watched; /* the indexes of slots, in the order of their claims */
    /* Not a pthread mutex, whose links in the ring the command could bend. */
    struct robust_list_head robust;
    struct robust_list entry;
};

static PmRing *make_file(int directory, GError **error)
{
    pm_autofd int fd = openat(directory, PM_RING_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    void *memory = MAP_FAILED;
    /* With a hole in it, a full disk would be a SIGBUS in the command. */
    if (fd >= 0 && fchmod(fd, 0666) == 0 && (errno = posix_fallocate(fd, 0, sizeof(PmRing))) == 0)
        memory = mmap(NULL, sizeof(PmRing), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        return memory;
    pm_fail_errno(error, "cannot make the trace's buffer in %s, which TMPDIR sets",
                  g_get_tmp_dir());
    return NULL;
}

PmRingReader *pm_ring_reader_create(int directory, guint64 sample_bytes, GError **error)
{
    PmRing *ring = make_file(directory, error);
    if (!ring)
        return NULL;
    PmRingReader *reader = g_new0(PmRingReader, 1);
    reader->ring = ring;
    reader->watched = g_array_new(FALSE, FALSE, sizeof(guint));
    reader->entry.next = &reader->robust.list;
    reader->robust = (struct robust_list_head){
        {&reader->entry}, (long)((guintptr)&ring->reader - (guintptr)&reader->entry)};
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    ring->magic = PM_RING_MAGIC;
    ring->sample_bytes = sample_bytes;
    ring->pid_namespace = space.st_ino;
    ring->reader = (guint32)gettid();
    if (syscall(SYS_set_robust_list, &reader->robust, sizeof reader->robust) == 0)
        return reader;
    pm_fail_errno(error, "cannot make the command independent of pmprof: set_robust_list");
    pm_ring_reader_destroy(reader);
    return NULL;
}

static void wake_writers(PmRing *ring)
{
    if (__atomic_exchange_n(&ring->is_awaited, 0, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, &ring->is_awaited, FUTEX_WAKE, G_MAXINT);
}

void pm_ring_reader_destroy(PmRingReader *reader)
{
    __atomic_store_n(&reader->ring->reader, 0, __ATOMIC_SEQ_CST);
    wake_writers(reader->ring);
    syscall(SYS_set_robust_list, NULL, sizeof reader->robust);
    munmap(reader->ring, sizeof(PmRing));
    g_array_unref(reader->watched);
    g_free(reader);
}

PmRing *pm_ring_reader_ring(const PmRingReader *reader)
{
    return reader->ring;
}

static guint64 turn_at(const PmRingReader *reader, guint index)
{
    return __atomic_load_n(&reader->ring->slots[index].turn, __ATOMIC_ACQUIRE);
}

static void deliver(const PmRingReader *reader, guint index, guint64 turn, PmSlotHandler handle,
                    void *data)
{
    PmSlot copy = reader->ring->slots[index];
    copy.turn = turn;
    handle(data, &copy);
}

/* Whatever depends on such a slot was claimed after it was filled, and so is seen after this. */
static void deliver_late(PmRingReader *reader, PmSlotHandler handle, void *data)
{
    for (guint i = 0; i < reader->watched->len;) {
        guint index = g_array_index(reader->watched, guint, i);
        guint64 turn = turn_at(reader, index);
        if (pm_turn_kind(turn) == PM_SLOT_CLAIMED) {
            i++;
            continue;
        }
        g_array_remove_index(reader->watched, i);
        reader->states[index] = DONE_LATE;
        deliver(reader, index, turn, handle, data);
    }
}

static gboolean read_one(PmRingReader *reader, PmSlotHandler handle, void *data)
{
    guint index = reader->tail % PM_RING_SLOTS;
    pm_ring_prefetch(reader->ring, index);
    guint64 turn = turn_at(reader, index);
    if (reader->watched->len > 0)
        deliver_late(reader, handle, data);
    guint8 *state = &reader->states[index];
    if (*state == IN_USE && turn == pm_turn(reader->tail, 0, PM_SLOT_FREE))
        return FALSE;
    if (*state == IN_USE && pm_turn_kind(turn) == PM_SLOT_CLAIMED) {
        *state = WATCHED;
        g_array_append_val(reader->watched, index);
    } else if (*state != WATCHED) {
        if (*state == IN_USE)
            deliver(reader, index, turn, handle, data);
        *state = IN_USE;
        __atomic_store_n(&reader->ring->slots[index].turn,
                         pm_turn(reader->tail + PM_RING_SLOTS, 0, PM_SLOT_FREE), __ATOMIC_RELEASE);
    }
    reader->tail++;
    return TRUE;
}

static void announce(const PmRingReader *reader)
{
    __atomic_store_n(&reader->ring->tail, reader->tail, __ATOMIC_SEQ_CST);
    wake_writers(reader->ring);
}

guint pm_ring_read(PmRingReader *reader, PmSlotHandler handle, void *data)
{
    __atomic_store_n(&reader->ring->doorbell, 0, __ATOMIC_SEQ_CST);
    guint count = 0;
    while (count < PM_RING_SLOTS && read_one(reader, handle, data))
        if (++count % ANNOUNCED_EVERY == 0)
            announce(reader);
    announce(reader);
    return count;
}

void pm_ring_await(PmRingReader *reader, gint64 duration)
{
    struct timespec timeout = pm_timespec(duration);
    syscall(SYS_futex, &reader->ring->doorbell, FUTEX_WAIT, 0, &timeout);
}

void pm_ring_release_process(PmRingReader *reader, guint index)
{
    for (guint i = reader->watched->len; i-- > 0;) {
        guint slot = g_array_index(reader->watched, guint, i);
        if (pm_turn_process(turn_at(reader, slot)) == index) {
            reader->states[slot] = DONE_LATE;
            g_array_remove_index(reader->watched, i);
        }
    }
    PmRingProcess *process = &reader->ring->processes[index];
    process->reserved = process->peak = process->last_tally = 0;
    memset(process->tallies, 0, sizeof process->tallies);
    __atomic_store_n(&process->is_used, 0, __ATOMIC_RELEASE);
}
