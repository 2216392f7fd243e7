/*
 * A heap trace: what became of the allocations of a command's processes.
 *
 * Each allocation is leaked, held until exit, or temporary. Times are nanoseconds from the start of
 * the run, and no two events of a process have the same.
 */
#pragma once

#include "profile/heap_timeline.h"

typedef enum {
    PM_ALLOCATIONS_ALL,
    PM_ALLOCATIONS_LEAKED,    /* never freed */
    PM_ALLOCATIONS_HELD,      /* freed only as the process tidied up, or its runtime's to keep */
    PM_ALLOCATIONS_TEMPORARY, /* freed before that */
    PM_ALLOCATIONS_PEAK,      /* live at the process's peak */
    PM_ALLOCATIONS_GROWING,   /* leaked or held, by a site that grew steadily */
    PM_ALLOCATIONS_COUNT,
} PmAllocations;

extern const char *const pm_allocations_names[PM_ALLOCATIONS_COUNT];

typedef enum {
    PM_CLASS_LEAKED,
    PM_CLASS_HELD,
    PM_CLASS_BOUNDED, /* it frees old blocks for new ones, and has stopped growing: a cache */
    PM_CLASS_TEMPORARY,
    PM_CLASS_COUNT,
} PmSiteClass;

extern const char *const pm_site_class_names[PM_CLASS_COUNT];

typedef enum {
    PM_ENDING_EXIT,
    PM_ENDING_EXEC,
    PM_ENDING_SIGNAL,
    PM_ENDING_ABRUPT,  /* by _exit, or by a signal that only its parent knows */
    PM_ENDING_RUNNING, /* the trace ended first */
    PM_ENDING_COUNT,
} PmEnding;

extern const char *const pm_ending_names[PM_ENDING_COUNT];

typedef enum { PM_AXIS_SIZE, PM_AXIS_LIFETIME, PM_AXIS_BIRTH, PM_AXES } PmAxis;

typedef enum {
    PM_COHORT_CULLED,  /* freed, and only counted */
    PM_COHORT_LISTED,  /* freed, and each kept as a PmLifetime too */
    PM_COHORT_UNFREED, /* likewise kept. Their lifetimes run to the end of the trace */
} PmCohortKind;

/* Allocations of one site and thread that are near each other on each axis. */
typedef struct {
    PmCohortKind kind;
    guint thread;
    PmLiveSize all, held, at_peak;
    gint64 least[PM_AXES], most[PM_AXES];
} PmCohort;

typedef struct {
    guint site, thread;
    guint64 address, size;
    gint64 born, freed; /* `freed` is negative if it never was */
    gboolean is_part;   /* of a mapping whose call another part counts */
} PmLifetime;

typedef struct {
    guint moment;
    PmLiveSize level; /* from then on */
} PmLevelChange;

typedef struct {
    const PmStack *stack;
    gboolean is_mapping; /* anonymous mmap, which no total or moment includes */
    PmSiteClass class;
    gboolean holds_freed;   /* what it freed in the teardown counts as held */
    gboolean holds_unfreed; /* and what it never freed */
    gboolean has_unseen;    /* some of its allocations were left to chance */
    double highest;         /* live bytes */
    double per_hour;        /* NaN unless it grew steadily */
    GArray *cohorts;        /* PmCohort */
    GArray *changes;        /* PmLevelChange, in order. A saved trace has those of its main sites */
} PmTraceSite;

typedef struct {
    int tid; /* 0 if it stands for all later threads of that name */
    const char *name;
} PmTraceThread;

/* One program in one process. Its texts belong to the pool. */
typedef struct {
    guint id; /* from 1, in the order of their beginnings */
    int pid;
    int parent_pid; /* 0 unless it is a fork that ran no other program */
    const char *program;
    const char *note; /* what the trace cannot see; or NULL */
    PmEnding ending;
    int status; /* the exit status or the signal; negative if not known */
    gint64 began, ended;
    gint64 teardown; /* when it began to tidy up; PM_NEVER if it did not */
    gint64
        peak_time[2]; /* of the heap and of the mappings: what was live just before is the peak */
    gint64 sample_bytes;  /* 0 if every allocation was seen */
    PmLiveSize allocated; /* these three are exact, unless `peak_bytes` is negative: unknown */
    PmLiveSize unfreed;
    double peak_bytes;
    GArray *moments;  /* PmPoint: the live bytes, in time from the start of the run */
    GPtrArray *sites; /* PmTraceSite */
    GArray *threads;  /* PmTraceThread */
} PmTrace;

typedef struct {
    const char *command;
    gint64 started_us;
    gint64 min_age;       /* younger allocations were culled */
    GPtrArray *traces;    /* PmTrace */
    PmLiveSize undecided; /* culled allocations that a filter could not tell in from out */
    const char *filter;   /* in words; NULL if there is none */
} PmTraceRun;

PmTrace *pm_trace_create(void);
void pm_trace_destroy(PmTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTrace, pm_trace_destroy)

PmTraceSite *pm_trace_add_site(PmTrace *trace, const PmStack *stack, gboolean is_mapping);

PmTraceRun *pm_trace_run_create(void);
void pm_trace_run_destroy(PmTraceRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTraceRun, pm_trace_run_destroy)

PmLiveSize pm_cohort_amount(const PmCohort *cohort, const PmTraceSite *site, PmAllocations which);
PmLiveSize pm_site_amount(const PmTraceSite *site, PmAllocations which);
PmLiveSize pm_trace_amount(const PmTrace *trace, PmAllocations which, gboolean of_mappings);

/* The cohort of that allocation alone. */
PmCohort pm_lifetime_cohort(const PmLifetime *lifetime, const PmTrace *trace);

/* The same for cohorts that a trace keeps as one. */
guint64 pm_cohort_key(const PmCohort *cohort);
void pm_cohort_merge(PmCohort *cohort, const PmCohort *other);

/* Fills in the site's level at each of the trace's moments. */
void pm_trace_site_levels(const PmTrace *trace, const PmTraceSite *site,
                          PmLiveSize levels[PM_MAX_MOMENTS]);

/* Such as "was killed by SIGSEGV". */
char *pm_trace_describe_ending(const PmTrace *trace);

/* Whether what it never freed is only what it had live when it was cut short. */
static inline gboolean pm_trace_is_cut_short(const PmTrace *trace)
{
    return trace->ending == PM_ENDING_SIGNAL || trace->ending == PM_ENDING_RUNNING;
}
