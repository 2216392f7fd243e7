/* The memory map of a process. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start, end, offset;
    guint64 device, inode;
    gboolean readable, writable, executable;
    gboolean shared, deleted;
    const char *path; /* "" for anonymous memory; "[stack]" and the like for special areas */
} PmMapping;

typedef struct {
    GArray *mappings; /* PmMapping, by address */
    char *text;       /* holds the paths */
} PmMaps;

/* Lines that cannot be read are left out. */
PmMaps *pm_maps_parse(const char *text);

void pm_maps_destroy(PmMaps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmMaps, pm_maps_destroy)

/* The first mapping that ends after `address`, or NULL. */
const PmMapping *pm_maps_at_or_after(const PmMaps *maps, guint64 address);

/* The mapping that holds `address`, or NULL. */
const PmMapping *pm_maps_find(const PmMaps *maps, guint64 address);

/* Whether it maps a file that has no name: a deleted one, a memfd, or shared anonymous memory. */
gboolean pm_mapping_is_unlinked(const PmMapping *mapping);

/* Whether its unchanged pages can be found at its path. */
gboolean pm_mapping_has_named_file(const PmMapping *mapping);

/* Removes the " (deleted)" that the kernel adds to a path, and says whether it was there. */
gboolean pm_path_strip_deleted(char *path);
