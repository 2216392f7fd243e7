/* The slots that a traced command writes, on through the pairing. The first byte says if it
 * samples. */
#include "fuzz.h"

#include "base/clock.h"
#include "heap/profile/command_directory.h"
#include "heap/trace/decoder.h"
#include "heap/trace/recorder.h"
#include "profile/trace_timeline.h"

#include <string.h>

static void use(void *unused G_GNUC_UNUSED, PmTrace *ended)
{
    g_autoptr(PmTrace) trace = ended;
    g_autoptr(PmHeapTimeline) timeline = pm_trace_to_timeline(trace, 0);
    pm_heap_timeline_finish(timeline, 0);
    g_assert_cmpuint(timeline->moments->len, <=, PM_MAX_MOMENTS);
}

static void fill(PmRing *ring, const uint8_t *data, size_t size)
{
    size_t count = MIN(size / sizeof(PmSlot), PM_RING_SLOTS);
    memcpy(ring->slots, data, count * sizeof(PmSlot));
    /* No PID is then taken for one of this machine's. */
    for (size_t i = 0; i < count; i++)
        if (pm_turn_kind(ring->slots[i].turn) == PM_SLOT_BEGIN)
            ring->slots[i].flags |= PM_SLOT_IS_NESTED;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_auto(PmCommandDirectory) directory;
    g_assert_true(pm_command_directory_make(&directory, NULL));
    g_autoptr(PmRingReader) reader = pm_ring_reader_create(directory.fd, *data, NULL);
    fill(pm_ring_reader_ring(reader), data + 1, size - 1);
    g_autoptr(PmPool) pool = pm_pool_create();
    PmBinaries *binaries = pm_binaries_create(NULL);
    PmRecorder recorder = {.settings = {PM_SECOND, *data}, use, .pool = pool};
    pm_recorder_init(&recorder);
    PmSlotDecoder *decoder = pm_slot_decoder_create(reader, &recorder.sink, 0, binaries, pool);
    pm_slot_decoder_finish(decoder, TRUE);
    g_assert_cmpuint(pm_recorder_finish(&recorder), ==, 0);
    pm_slot_decoder_destroy(decoder);
    pm_binaries_destroy(binaries);
    return 0;
}
