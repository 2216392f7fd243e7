/* Paths from roots as chains of types and fields, in which what repeats is folded. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 count, bytes;
    guint example;
} PmHeld;

/* A step of a chain. It stands for all the references that are alike in its first three members. */
typedef struct PmLink PmLink;
struct PmLink {
    PmLink *parent;    /* NULL for a root */
    const char *field; /* compared as a pointer; it may be NULL */
    guint type;        /* for a root, the caller's number for it */
    guint depth;
    gint64 offset; /* -1 unless all have the same */
    PmLink *root;
    PmLink *home; /* where the chain goes on: here, or for a repeat at an earlier link */
    PmHeld held;  /* the objects whose paths end here */

    /* Only in folded chains. A repeat's parent is its home. */
    PmLink *first_repeat, *last_repeat, *next_repeat;
    guint repeat_count;
};

typedef struct PmChains PmChains;

PmChains *pm_chains_create(void);
void pm_chains_destroy(PmChains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmChains, pm_chains_destroy)

/* Returns the link at which the longer chain ends. With no parent, it is a root's. */
PmLink *pm_chains_extend(PmChains *chains, PmLink *parent, const char *field, guint type,
                         gint64 offset);

/* Once, at the end: the last links of the folded chains that hold objects, the most bytes first. */
GPtrArray *pm_chains_fold(PmChains *chains);

/* The example that came first stays. */
void pm_held_add(PmHeld *held, PmHeld more);
