/*
 * A type that follows itself is a repeat. So is one that a chain meets for the third time, and then
 * all the types between make a family, as a tree's nodes and their lists of children do. Twice is
 * not enough: a list of objects that each have a list is no recursion. Families belong to a root,
 * so that one recursive structure does not blur the chains of the others.
 *
 * Families grow while chains are added. A second pass, over the links alone, therefore makes one
 * step of each run of a family.
 */
#include "heap/census/reference_chains.h"

#include "base/text.h"

enum { LONGEST_CYCLE = 128 };

typedef struct {
    GHashTable *set;
    GPtrArray *all; /* parents first */
} Links;

struct PmChains {
    Links seen, folded;
    Links kin; /* one for each root and type; `home` leads to the head of its family */
};

static guint hash_link(const void *key)
{
    const PmLink *link = key;
    guint64 sum = (GPOINTER_TO_SIZE(link->parent) * 31 + GPOINTER_TO_SIZE(link->field)) * 1000003;
    return (guint)((sum + link->type) * 0x9e3779b97f4a7c15 >> 32);
}

static gboolean are_alike(const void *left, const void *right)
{
    const PmLink *a = left, *b = right;
    return a->parent == b->parent && a->field == b->field && a->type == b->type;
}

static Links no_links(void)
{
    return (Links){g_hash_table_new(hash_link, are_alike), g_ptr_array_new_with_free_func(g_free)};
}

static void links_deinit(Links *links)
{
    g_hash_table_unref(links->set);
    g_ptr_array_unref(links->all);
}

PmChains *pm_chains_create(void)
{
    PmChains *chains = g_new(PmChains, 1);
    *chains = (PmChains){no_links(), no_links(), no_links()};
    return chains;
}

void pm_chains_destroy(PmChains *chains)
{
    links_deinit(&chains->seen);
    links_deinit(&chains->folded);
    links_deinit(&chains->kin);
    g_free(chains);
}

/* A link that is new has no home yet. */
static PmLink *intern(Links *links, PmLink *parent, const char *field, guint type, gint64 offset)
{
    PmLink key = {parent, field, type, parent ? parent->depth + 1 : 0, offset};
    PmLink *link = g_hash_table_lookup(links->set, &key);
    if (!link) {
        link = g_new(PmLink, 1);
        *link = key;
        link->root = parent ? parent->root : link;
        g_hash_table_add(links->set, link);
        g_ptr_array_add(links->all, link);
    }
    link->offset = link->offset == offset ? offset : -1;
    return link;
}

static PmLink *family_of(PmChains *chains, const PmLink *link)
{
    PmLink *member = intern(&chains->kin, link->root, NULL, link->type, 0);
    for (; member->home; member = member->home)
        if (member->home->home)
            member->home = member->home->home;
    return member;
}

static gboolean stays_in_family(PmChains *chains, const PmLink *link)
{
    return link->depth > 1 && family_of(chains, link) == family_of(chains, link->parent);
}

/* Where the second last run of `family` before `link` ends, or NULL. */
static PmLink *find_cycle(PmChains *chains, const PmLink *link, const PmLink *family)
{
    guint runs = 0;
    gboolean was_within = FALSE;
    for (PmLink *at = link->parent; at->parent && link->depth - at->depth <= 2 * LONGEST_CYCLE;
         at = at->parent) {
        gboolean is_within = family_of(chains, at) == family;
        if (is_within && !was_within && ++runs == 2)
            return at;
        was_within = is_within;
    }
    return NULL;
}

static PmLink *find_home(PmChains *chains, PmLink *link)
{
    if (link->depth <= 1)
        return link;
    if (stays_in_family(chains, link))
        return link->parent;
    PmLink *family = family_of(chains, link), *start = find_cycle(chains, link, family);
    for (const PmLink *at = link->parent; start && at != start; at = at->parent) {
        PmLink *other = family_of(chains, at);
        if (other != family)
            other->home = family;
    }
    return start ? start : link;
}

PmLink *pm_chains_extend(PmChains *chains, PmLink *parent, const char *field, guint type,
                         gint64 offset)
{
    PmLink *link = intern(&chains->seen, parent, field, type, offset);
    if (!link->home)
        link->home = find_home(chains, link);
    return link->home;
}

void pm_held_add(PmHeld *held, PmHeld more)
{
    held->example = held->count > 0 ? held->example : more.example;
    held->count += more.count;
    held->bytes += more.bytes;
}

static void add_repeat(PmLink *home, PmLink *repeat)
{
    *(home->last_repeat ? &home->last_repeat->next_repeat : &home->first_repeat) = repeat;
    home->last_repeat = repeat;
    home->repeat_count++;
}

static int compare_ends(const void *left, const void *right)
{
    const PmHeld *a = &(*(PmLink *const *)left)->held, *b = &(*(PmLink *const *)right)->held;
    return a->bytes != b->bytes ? PM_COMPARE(b->bytes, a->bytes)
                                : PM_COMPARE(a->example, b->example);
}

GPtrArray *pm_chains_fold(PmChains *chains)
{
    GPtrArray *ends = g_ptr_array_new();
    /* The home of each link that was seen becomes its step in the folded chains. */
    for (guint i = 0; i < chains->seen.all->len; i++) {
        PmLink *link = chains->seen.all->pdata[i];
        PmLink *parent = link->parent ? link->parent->home : NULL;
        PmLink *step = intern(&chains->folded, parent, link->field, link->type, link->offset);
        if (!step->home) {
            step->home = parent && stays_in_family(chains, link) ? parent : step;
            if (step->home != step)
                add_repeat(step->home, step);
        }
        link->home = step->home;
        if (link->held.count > 0 && link->home->held.count == 0)
            g_ptr_array_add(ends, link->home);
        pm_held_add(&link->home->held, link->held);
    }
    g_ptr_array_sort(ends, compare_ends);
    return ends;
}
