/* The stream of a heap trace, on through the pairing into every report. */
#include "fuzz.h"

#include "base/file.h"
#include "heap/trace/recorder.h"
#include "heap/trace/stream.h"
#include "render/trace/trace_report.h"

#include <fcntl.h>

static void keep(void *run, PmTrace *trace)
{
    g_ptr_array_add(((PmTraceRun *)run)->traces, trace);
    double parts = 0;
    for (PmAllocations which = PM_ALLOCATIONS_LEAKED; which <= PM_ALLOCATIONS_TEMPORARY; which++)
        parts += pm_trace_amount(trace, which, FALSE).objects;
    g_assert_cmpfloat(parts, ==, trace->allocated.objects);
    if (trace->allocated.bytes < 0x1p52)
        g_assert_cmpfloat(pm_trace_amount(trace, PM_ALLOCATIONS_PEAK, FALSE).bytes, ==,
                          trace->peak_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { TOP = 20 };
    pm_autofd int fd = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmTraceRun) run = pm_trace_run_create();
    g_autoptr(PmStreamReader) reader = pm_stream_reader_open(fd, "the input", pool, run, NULL);
    if (!reader)
        return 0;
    PmRecorder recorder = {.settings = {.min_age = 1000, .data = run}, keep, .pool = pool};
    pm_recorder_init(&recorder);
    g_assert_true(pm_stream_reader_run(reader, &recorder.sink, &(gboolean){0}, NULL));
    pm_recorder_finish(&recorder);
    g_autoptr(GString) out = g_string_new(NULL);
    for (PmFormat format = PM_FORMAT_TEXT; run->traces->len > 0 && format < PM_FORMAT_COUNT;
         format++)
        if (fuzz_takes(size, format - 1, PM_FORMAT_COUNT - 1))
            g_assert_true(pm_trace_report_write(
                out, format, &(PmTraceReport){run, .top = TOP, .pool = pool}, NULL));
    return 0;
}
