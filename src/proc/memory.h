/* Reading a target's memory, wherever it is kept. */
#pragma once

#include <glib.h>

typedef struct PmMemory PmMemory;

struct PmMemory {
    /*
     * Returns how many bytes from `address` on could be read. It allocates nothing. A size of 0 may
     * come with no buffer.
     */
    gsize (*read)(const PmMemory *memory, guint64 address, void *buffer, gsize size);
};

/* Reads all of `size` bytes or fails. */
static inline gboolean pm_memory_read(const PmMemory *memory, guint64 address, void *buffer,
                                      gsize size)
{
    return memory->read(memory, address, buffer, size) == size;
}

/* 0 if it cannot be read. */
static inline guint64 pm_memory_word(const PmMemory *memory, guint64 address)
{
    guint64 word;
    return pm_memory_read(memory, address, &word, sizeof word) ? word : 0;
}
