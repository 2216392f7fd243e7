/* A profile: the samples of many captures, added up by stack. */
#pragma once

#include "profile/capture.h"

typedef enum {
    PM_TYPE_WALL, /* all threads */
    PM_TYPE_CPU,  /* running threads */
} PmType;

const char *pm_type_name(PmType type);
gboolean pm_type_parse(const char *text, PmType *type, GError **error);
gboolean pm_type_includes(PmType type, PmState state);

typedef enum { PM_GROUP_NONE, PM_GROUP_THREAD, PM_GROUP_PROCESS } PmGrouping;

typedef struct {
    const PmStack *stack;
    const char *group; /* a thread's or a process's name, from the pool; or NULL */
    gint64 samples;
    double seconds; /* the thread time that the samples stand for */
} PmEntry;

typedef struct {
    PmType type;
    GPtrArray *entries; /* PmEntry, one for each stack and group */
    GHashTable *by_stack;
    gint64 samples;
    double seconds;
    gint64 incomplete; /* how many of the samples have a stack that could not be finished */
    gint64 left_out;   /* samples of other types, which `samples` does not count */
    gint64 captures;
    gint64 processes;
} PmProfile;

PmProfile *pm_profile_create(PmType type);
void pm_profile_destroy(PmProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmProfile, pm_profile_destroy)

void pm_profile_add(PmProfile *profile, const PmEntry *addition);
void pm_profile_add_capture(PmProfile *profile, const PmCapture *capture, PmGrouping grouping,
                            PmPool *pool);

/* Says how many samples and captures the profile rests on, and what it leaves out. */
char *pm_profile_describe(const PmProfile *profile);

/* Fills `names` root first: the group, a mark if the stack is incomplete, then the functions. */
void pm_entry_path(const PmEntry *entry, GPtrArray *names);

/* What a store holds of one experiment. */
typedef struct {
    const char *id;
    gint64 samples;
    gint64 hosts;
    gint64 first_us;
    gint64 last_us;
} PmExperimentSummary;
