/* How captures are taken and tagged. pmprof-once and pmprof-daemon share these options. */
#pragma once

#include "base/json.h"
#include "gdb/session.h"

typedef enum { PM_ENGINE_DEFAULT, PM_ENGINE_GDB, PM_ENGINE_ATTACH, PM_ENGINE_NATIVE } PmEngine;

typedef enum {
    PM_HEAP_READER_AUTO, /* pmprof's own, and GDB for a layout that it does not know */
    PM_HEAP_READER_GDB,
    PM_HEAP_READER_OFF, /* only the kernel's figures */
} PmHeapReader;

typedef struct {
    PmEngine engine;
    gboolean is_engine_given;
    PmHeapReader heap_reader;
    gboolean managed_heap;      /* a capture also has the sizes of a managed heap */
    gboolean skips_collections; /* and goes without them, rather than wait for a collection */
    PmGdbSettings gdb;
    gboolean kernel;
    gboolean native_frames; /* an interpreter's own C frames are kept */
    gboolean only_running;  /* nobody will read the stacks of other threads */
    gboolean finds_peers;   /* the processes that threads wait for, which takes longer */
    gboolean allow_calls;
    gint64 call_patience; /* how long to wait for a thread that can make a call */
    char *dump_prefix;    /* where the target's jemalloc writes dumps; NULL to find out */
    char **debug_dirs;
    char *experiments;       /* a set; NULL if none was given */
    char **experiment_envs;  /* NULL for the default variable */
    char **experiment_files; /* may be NULL */
    char **experiment_vars;  /* likewise */
    char *request_var;       /* likewise */
    json_t *labels;
} PmSamplerSettings;

void pm_sampler_settings_init(PmSamplerSettings *settings);
void pm_sampler_settings_deinit(PmSamplerSettings *settings);

/* Replaces the default engine with `preferred`, and `gdb` with `native` if there is no GDB. */
gboolean pm_sampler_settings_settle_engine(PmSamplerSettings *settings, PmEngine preferred,
                                           GError **error);
