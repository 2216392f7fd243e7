/* Giving up privileges in a child, before it runs another program. */
#pragma once

#include <glib.h>
#include <linux/capability.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
    guint32 capabilities; /* a bit for each that stays, if pmprof has it */
    gboolean is_optional; /* if pmprof may not change its user, it goes on as its own */
} PmIdentity;

/* The user nobody, if nobody can run `program`; else the present user. */
PmIdentity pm_identity_least(const char *program);

/*
 * Becomes the PmIdentity at `identity`, with no other groups or capabilities, for good.
 * It makes system calls only. FALSE sets errno.
 */
gboolean pm_identity_assume(void *identity);

/* Its two halves. The first keeps all capabilities. */
gboolean pm_identity_change_user(const PmIdentity *identity);
gboolean pm_identity_drop(const PmIdentity *identity);
