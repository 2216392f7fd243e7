#include "proc/memory_reservation.h"

#include "base/clock.h"
#include "base/file.h"
#include "proc/headroom.h"
#include "proc/stat.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 64, CREDIT = 1 << 20 };

typedef struct {
    gint pid; /* 0 if it is free */
    _Atomic guint64 bytes;
} Slot;

static Slot *shared; /* SLOTS of them, or NULL */
static Slot private_slot, *own = &private_slot;
static guint64 granted; /* in all, and not released */
static guint64 latest;  /* the last part of that */

/* Taken ahead, for small amounts. The first is part of PM_BASE_MEMORY. */
static guint64 credit = CREDIT;

static guint64 less(guint64 amount, guint64 part)
{
    return amount - MIN(amount, part);
}

static guint64 reserved_by_others(void)
{
    guint64 sum = 0;
    for (int i = 0; shared && i < SLOTS; i++)
        sum += &shared[i] == own ? 0 : shared[i].bytes;
    return sum;
}

/* Reservations are estimates, and nothing reports that their memory was freed. */
static guint64 held_bytes(void)
{
    enum { MAX_STATUS = 1 << 20 };
    g_autoptr(GString) status =
        granted > 0 ? pm_read_file_at(AT_FDCWD, "/proc/self/status", MAX_STATUS) : NULL;
    const char *anonymous = status ? pm_status_field(status->str, "RssAnon") : NULL;
    return anonymous ? MIN(granted, g_ascii_strtoull(anonymous, NULL, 10) << 10) : granted;
}

static guint64 share_of(PmMemoryNeed need, guint64 headroom, guint64 others)
{
    guint64 free_bytes = less(headroom, others);
    guint64 share =
        need == PM_MEMORY_ESSENTIAL ? free_bytes / 4 * 3 : less(free_bytes, held_bytes()) / 2;
    return MIN(share, less(free_bytes, PM_HEADROOM_MARGIN));
}

guint64 pm_reservable_bytes(PmMemoryNeed need)
{
    return share_of(need, pm_headroom_bytes(), reserved_by_others());
}

guint64 pm_recently_reservable_bytes(void)
{
    static guint64 bytes;
    static gint64 stale_at;
    if (pm_now() >= stale_at) {
        bytes = pm_reservable_bytes(PM_MEMORY_OPTIONAL);
        stale_at = pm_now() + PM_SECOND;
    }
    return bytes;
}

/* Publishes before it looks again, so that two processes cannot both take the same memory. */
static guint64 take(PmMemoryNeed need, guint64 least, guint64 most)
{
    guint64 headroom = pm_headroom_bytes(), others, bytes;
    do {
        others = reserved_by_others();
        bytes = MIN(most, share_of(need, headroom, others));
        own->bytes = bytes = bytes < least ? 0 : bytes;
    } while (bytes > 0 && reserved_by_others() > others);
    granted += bytes;
    return latest = bytes;
}

gboolean pm_reserve(PmMemoryNeed need, guint64 bytes)
{
    if (bytes > credit && bytes < CREDIT)
        credit += take(PM_MEMORY_OPTIONAL, CREDIT, CREDIT);
    if (bytes > credit)
        return take(need, bytes, bytes) > 0;
    own->bytes = credit;
    credit -= bytes;
    latest = 0;
    return TRUE;
}

guint64 pm_reserve_up_to(PmMemoryNeed need, guint64 bytes)
{
    return take(need, 0, bytes);
}

void pm_reservation_release(void)
{
    granted -= latest;
    own->bytes = latest = 0;
}

void pm_reservations_share(void)
{
    void *slots =
        mmap(NULL, SLOTS * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared = slots == MAP_FAILED ? NULL : slots;
}

void pm_reservations_join(void)
{
    for (int i = 0; shared && i < SLOTS && own == &private_slot; i++)
        if (g_atomic_int_compare_and_exchange(&shared[i].pid, 0, getpid()))
            own = &shared[i];
}

void pm_reservations_remove(pid_t pid)
{
    for (int i = 0; shared && i < SLOTS; i++) {
        if (g_atomic_int_get(&shared[i].pid) == pid) {
            shared[i].bytes = 0;
            g_atomic_int_set(&shared[i].pid, 0);
        }
    }
}
