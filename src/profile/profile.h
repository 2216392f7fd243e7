/*
 * A profile: the samples of many captures, added up by stack.
 *
 * Time is a flow, so its samples add up. Live bytes are a level: a heap profile has the mean over
 * each lineage's dumps (lineage.h), summed over the lineages. Its `captures` counts dumps. It knows
 * nothing of threads, and the other types know nothing of dumps.
 */
#pragma once

#include "profile/grouping.h"
#include "profile/sample_clusters.h"

typedef enum {
    PM_TYPE_WALL,     /* all threads */
    PM_TYPE_CPU,      /* running threads */
    PM_TYPE_HEAP,     /* live bytes, by the stack that allocated them */
    PM_TYPE_LOCK,     /* threads that wait for a lock, by the stack of its holder */
    PM_TYPE_WAITERS,  /* the same, by their own stacks */
    PM_TYPE_UNSTATED, /* from a file that does not say */
} PmType;

/* NULL for PM_TYPE_UNSTATED. */
const char *pm_type_name(PmType type);
gboolean pm_type_parse(const char *text, PmType *type, GError **error);

/* Whether it is made of a capture's `lock_samples`. */
static inline gboolean pm_type_is_of_locks(PmType type)
{
    return type == PM_TYPE_LOCK || type == PM_TYPE_WAITERS;
}

/* Whether a thread in that state can give a sample of that type, or be the holder of a lock. */
gboolean pm_type_includes(PmType type, PmState state);

/* What a sample adds to a profile whose type includes it. Wall time has nothing unsampled. */
double pm_sample_value(const PmCapture *capture, const PmSample *sample, PmType type);

/* Of each `value` of a profile, and of its entries, tree and sample clusters. */
typedef enum {
    PM_UNIT_SAMPLES, /* weighted, where some have no period */
    PM_UNIT_SECONDS, /* of threads' time */
    PM_UNIT_BYTES,   /* in every heap profile, and no other */
} PmUnit;

/* The two profiles of a comparison. */
enum { PM_SIDE_A, PM_SIDE_B, PM_SIDES };

typedef struct {
    const PmStack *stack;
    const char *group; /* see grouping.h; from the pool, or NULL */
    gint64 samples;    /* in a heap profile: how often a dump listed the stack */
    double value;      /* what the samples stand for */
    guint index;       /* in the profile's entries */
    double objects;    /* live ones, averaged as the bytes are; 0 but in a heap profile */
} PmEntry;

typedef struct {
    PmType type;
    PmUnit unit;
    GPtrArray *entries; /* PmEntry, one for each stack and group */
    PmEntry **slots;    /* a hash table of them, which unlike GLib's can be fetched ahead */
    guint slot_count;
    gint64 samples;
    double value;
    double objects;
    gboolean has_estimated_samples; /* its file gave only weights */
    gboolean is_allocated; /* a heap profile of all that was allocated, and not of what is live */
    const char *caption; /* the pool's: a heap trace says exactly what its profile is; else NULL */
    gint64 sample_bytes; /* the largest of its dumps'; 0 if not known */
    gint64 incomplete;   /* how many of the samples have a stack that could not be finished */
    gint64 left_out;     /* samples of other types, which `samples` does not count */
    gint64 captures;     /* 0 for a file that has only counts */
    gint64 processes;
    gint64 replacements;      /* in a heap profile: how many of them replaced another */
    gint64 first_us, last_us; /* 0 if not known */
    PmUsage usage;            /* zeros without CPU accounting */
    GHashTable *origins;
    PmSampleClusters *sample_clusters; /* owned; pm_profile_add_capture fills it, if it is set */
} PmProfile;

PmProfile *pm_profile_create(PmType type);
void pm_profile_destroy(PmProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmProfile, pm_profile_destroy)

/* Returns the entry that took the addition. */
const PmEntry *pm_profile_add(PmProfile *profile, const PmEntry *addition);

/* For when `entries` has been replaced, or their stacks or groups have. */
void pm_profile_reindex(PmProfile *profile);

/* Counts captures and their times. The unit is seconds as long as all have had a period. */
void pm_profile_count_captures(PmProfile *profile, gint64 count, gint64 first_us, gint64 last_us,
                               gboolean have_periods);

/*
 * For any profile but a heap's. Samples that are not of its type are only counted, and need no
 * stack. A capture that has only a dump is passed over, as is one that cannot tell of locks.
 */
void pm_profile_add_capture(PmProfile *profile, const PmCapture *capture, PmGrouping grouping,
                            PmPool *pool);

/*
 * For when all captures are in. A thread's CPU time waits for its next sample, so a selection's
 * samples can have a little more or less than it used. This scales them to the kernel's figure.
 */
void pm_profile_settle(PmProfile *profile);

/* Whether most of the profile's CPU time is the kernel's figure, and not a count of samples. */
gboolean pm_profile_is_accounted(const PmProfile *profile);

/*
 * For a heap profile: adds a capture's dump, which is number `index`, from 0 and by time, of the
 * `count` that its process gives. Dumps have no threads to group by.
 */
void pm_profile_add_dump(PmProfile *profile, const PmCapture *capture, guint index, guint count,
                         PmGrouping grouping, PmPool *pool);

/* The same for a process whose lineage gives `place.lineage_count` dumps in all. */
void pm_profile_add_lineage_dump(PmProfile *profile, const PmCapture *capture, PmDumpPlace place,
                                 PmGrouping grouping, PmPool *pool);

/* Fails if it is by a label that none of the profile's stacks has, as after a typo. */
gboolean pm_profile_check_groups(const PmProfile *profile, PmGrouping grouping, PmPool *pool,
                                 GError **error);

/*
 * Gives the profile that pool's text and stacks, so that its own pool is no longer needed. It is
 * then as if read from its JSON, to the last digit of each sum.
 */
void pm_profile_reintern(PmProfile *profile, PmPool *pool);

/* Gives a frame of the copy's pool in place of `frame`, or NULL to leave it out. */
typedef const PmFrame *PmFrameMap(const PmFrame *frame, void *data);

/* Whether a frame of the copy stands for a whole run of itself. */
typedef gboolean PmFrameTest(const PmFrame *frame, void *data);

/*
 * A copy with other frames, in which entries that have become equal are one. `map` is asked once
 * for each frame, and `merges` may be NULL. All but the stacks still needs the profile's own pool.
 */
PmProfile *pm_profile_map(const PmProfile *profile, PmPool *pool, PmFrameMap *map,
                          PmFrameTest *merges, void *data);

/* A copy whose frames have no build ID or address. */
PmProfile *pm_profile_without_places(const PmProfile *profile, PmPool *pool);

/* Each PmFrame of the profile once, in the order of the entries. */
GPtrArray *pm_profile_frames(const PmProfile *profile);

/* What formats with only a whole count give for that value: samples, a file's own weights, or a
 * heap's bytes. */
double pm_profile_count_of(const PmProfile *profile, double value);

/* "time", "live bytes" or "allocated bytes". */
const char *pm_profile_quantity(const PmProfile *profile);

/* Says how many samples and captures the profile rests on, and what it leaves out. */
char *pm_profile_describe(const PmProfile *profile);

/*
 * Fills `names` root first: the group, PM_INCOMPLETE if the stack is, then the functions.
 * If `inverted`, all but the group are the other way round.
 */
void pm_entry_path(const PmEntry *entry, gboolean inverted, GPtrArray *names);

/* What a store holds of one experiment. */
typedef struct {
    const char *id;
    gint64 samples;
    gint64 hosts;
    gint64 first_us;
    gint64 last_us;
    gint64 dumps;
} PmExperimentSummary;

#define PM_NO_EXPERIMENTS                                                                          \
    "There are no experiments yet. Tag samples with --experiment ID.\n"                            \
    "A daemon's first samples can take minutes (--interval, --upload-interval)."
