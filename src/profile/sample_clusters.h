/*
 * How a profile's samples are spread over captures, processes and hosts. Threads of one capture
 * move together, and so do captures of one process, so the diff takes its errors from this.
 */
#pragma once

#include "profile/capture.h"

/*
 * The captures of a process are put in slots by their time. That bounds the size, and a capture
 * that is on both sides of a diff has the same slot on both. Neighbouring captures make a stretch,
 * and stretches take turns at groups of slots, so that a process that drifts shows it.
 */
enum { PM_SLOTS = 256, PM_STRETCH_SLOTS = 16 };

/* The dumps of a process fill this many slots in time's order, or one each if they are fewer. */
enum { PM_DUMP_SLOTS = 8 };

typedef struct {
    guint index, count;  /* among the dumps of its process, by time */
    guint lineage_count; /* the dumps of its lineage */
} PmDumpPlace;

typedef struct {
    guint entry; /* the index of one of the profile's entries */
    double value;
} PmCell;

typedef struct {
    guint slot;
    double weight; /* the value of one sample of each of its captures, added up */
    GArray *cells; /* PmCell; an entry may be there more than once */
    guint compact_length;
    PmUsage usage;
} PmCluster;

/* Of some values. `squares` is the sum of their squared distances from the mean. */
typedef struct {
    double count, mean, squares;
} PmMoments;

static inline void pm_moments_add(PmMoments *all, PmMoments more)
{
    if (more.count <= 0)
        return;
    double step = more.mean - all->mean, share = more.count / (all->count + more.count);
    all->squares += more.squares + step * step * all->count * share;
    all->mean += step * share;
    all->count += more.count;
}

/* What one process gave; or an aggregate, whose ID is its service's: see service_aggregate.h. */
typedef struct {
    PmId id;
    PmId host, service; /* hashes of those labels */
    gint64 first_us, last_us;
    GHashTable *experiment_sets; /* of its samples; the pool's text */
    GHashTable *clusters;        /* PmCluster, by slot */
    double heap_sum[PM_HEAP_FIGURE_COUNT];
    gint64 heap_count[PM_HEAP_FIGURE_COUNT];
    /* Only of an aggregate, which has no host, sets or sums. */
    gint64 processes, hosts;
    gboolean is_lean;
    PmMoments heap_moments[PM_HEAP_FIGURE_COUNT];
} PmRun;

typedef struct {
    GHashTable *runs;    /* PmRun, by a pointer to its ID */
    GHashTable *engines; /* the pool's text */
    /* The squared values of each sample, and of each capture's samples together, added up. */
    double sample_squares, capture_squares;
} PmSampleClusters;

PmSampleClusters *pm_sample_clusters_create(void);
void pm_sample_clusters_destroy(PmSampleClusters *sample_clusters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSampleClusters, pm_sample_clusters_destroy)

/* ClickHouse stores keep it, so the recipe is fixed. */
guint pm_capture_slot(const PmCapture *capture);

/* Each finds what is asked for, or adds it. */
PmRun *pm_sample_clusters_run(PmSampleClusters *sample_clusters, PmId id);
PmCluster *pm_run_cluster(PmRun *run, guint slot);

/* By ID and by slot, so that sums do not depend on the order in which captures came. NULL has no
 * runs. */
GList *pm_sample_clusters_runs(const PmSampleClusters *sample_clusters);

/* Moves each cell to its entry's new index, or drops it if that is G_MAXUINT. */
void pm_sample_clusters_renumber(PmSampleClusters *sample_clusters, const guint *new_index,
                                 gboolean keeps_usage);
GList *pm_run_clusters(const PmRun *run);

/* Notes all of a capture but its stacks, and returns the cluster that takes those. */
PmCluster *pm_sample_clusters_add_capture(PmSampleClusters *sample_clusters,
                                          const PmCapture *capture);

/*
 * The same for a dump: see pm_profile_add_dump. A cluster's `weight` is then its part of the
 * lineage's dumps, and its cells what it gives of the lineage's mean.
 */
PmCluster *pm_sample_clusters_add_dump(PmSampleClusters *sample_clusters, const PmCapture *capture,
                                       PmDumpPlace place);

/* Multiplies the values of all samples. */
void pm_sample_clusters_scale(PmSampleClusters *sample_clusters, double factor);

void pm_cluster_add(PmCluster *cluster, guint entry, double value);

/* Leaves each entry there once, in order. */
void pm_cluster_compact(PmCluster *cluster);
