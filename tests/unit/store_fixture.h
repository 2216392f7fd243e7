/* A store in a temporary file, with the captures that it was given. */
#pragma once

#include "store/sqlite/write.h"

#include <unistd.h>

typedef struct {
    char *path;
    PmStore *store;
    PmPool *pool;
    GPtrArray *captures;
} Fixture;

/* Takes the pool and the captures. */
static inline int set_up_store(void **state, PmPool *pool, GPtrArray *captures)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    *fixture = (Fixture){.pool = pool, .captures = captures};
    close(g_file_open_tmp(NULL, &fixture->path, NULL));
    fixture->store = pm_store_open(fixture->path, PM_STORE_WRITE, NULL);
    return fixture->store && pm_store_add(fixture->store, captures, NULL, NULL) ? 0 : -1;
}

static inline int tear_down(void **state)
{
    g_autofree Fixture *fixture = *state;
    g_ptr_array_unref(fixture->captures);
    pm_pool_destroy(fixture->pool);
    pm_store_close(fixture->store);
    unlink(fixture->path);
    g_free(fixture->path);
    return 0;
}
