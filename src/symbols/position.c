#include "symbols/position.h"

static void position_deinit(void *data)
{
    PmPosition *position = data;
    g_free(position->function);
    g_free(position->file);
}

GArray *pm_position_list_create(void)
{
    GArray *positions = g_array_new(FALSE, TRUE, sizeof(PmPosition));
    g_array_set_clear_func(positions, position_deinit);
    return positions;
}

void pm_position_list_to_frames(const GArray *positions, PmFrame shared, PmPool *pool,
                                GPtrArray *frames)
{
    for (guint i = 0; i < positions->len; i++) {
        const PmPosition *position = &g_array_index(positions, PmPosition, i);
        PmFrame frame = shared;
        frame.function = position->function ?: "[unknown]";
        frame.file = position->file;
        frame.line = position->line;
        frame.flags |= i + 1 < positions->len ? PM_FRAME_INLINED : 0;
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
    }
}

GArray *pm_position_list_of(const PmInlineFrame *frame, const char *file, int line)
{
    static const PmInlineFrame unknown = {.is_outermost = TRUE};
    GArray *positions = pm_position_list_create();
    for (frame = frame ?: &unknown; frame; frame = frame->caller) {
        PmPosition position = {g_strdup(frame->function), g_strdup(file), line,
                               frame->is_outermost};
        g_array_append_val(positions, position);
        file = frame->call_file;
        line = frame->call_line;
    }
    return positions;
}
