/* Which processes to sample. They are looked up afresh each time, so restarts are followed. */
#pragma once

#include <glib.h>

/*
 * PIDs, names and the family add up; with none of them, every other process is in scope. With
 * `host` or `containers` that applies within those containers, and PIDs are a container's own.
 * The lists may be NULL.
 */
typedef struct {
    GArray *pids; /* int */
    char **names;
    int family; /* this process and its descendants; or 0 */
    gboolean host;
    char **containers;         /* IDs, their beginnings, or names */
    char **include, **exclude; /* patterns for containers: GLOB or LABEL=GLOB */
} PmScope;

void pm_scope_deinit(PmScope *scope);

/* Whether nothing at all was given. */
gboolean pm_scope_is_everything(const PmScope *scope);
gboolean pm_scope_has_containers(const PmScope *scope);

/* Whether it takes more than --host to choose containers. */
gboolean pm_scope_has_filters(const PmScope *scope);

/* The PIDs that were given and are in pmprof's own namespace, or NULL. */
GArray *pm_scope_own_pids(const PmScope *scope);

/*
 * Returns PIDs (int). Those of pm_scope_own_pids are returned whether or not they exist.
 * If `container` is not NULL, only the container with that ID is searched, with no filter.
 */
GArray *pm_scope_find(const PmScope *scope, const char *container);

/* Its keys are the IDs of all containers that have a process to sample. */
GHashTable *pm_scope_list_containers(void);

/* Whether the scope takes in a container. It may read the container's files. */
gboolean pm_scope_admits(const PmScope *scope, const char *container);

gboolean pm_pids_contain(const GArray *pids, int pid);
