/*
 * A made-up process, for the harnesses of the heap walkers.
 *
 * An image is a text, a NUL, and pairs of words: an address and what is stored there. The text has
 * the lines of /proc/PID/maps. All other memory is zero, and a mapped file holds what its mappings
 * do. The lowest addresses stand for registers; image.c lists them.
 */
#pragma once

#include "fuzz.h"

#include "corefile/heap_target.h"

typedef struct {
    PmOfflineProcess offline;
    char *text;
    PmHeapTarget target; /* as for a core file */
} FuzzImage;

/* FALSE if it has no thread or no mapping, as no core can. It needs fuzz_image_deinit anyway. */
gboolean fuzz_image_init(FuzzImage *image, const uint8_t *data, size_t size);
void fuzz_image_deinit(FuzzImage *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FuzzImage, fuzz_image_deinit)
