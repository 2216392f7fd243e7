/* Steps over the frames in HotSpot's code cache, and notes what they are. */
#pragma once

#include "runtime/hotspot/reader.h"
#include "runtime/runtime.h"

typedef enum {
    PM_SITE_UNSEEN, /* no step has looked at it */
    PM_SITE_JAVA,
    PM_SITE_STUB,
    PM_SITE_GLUE, /* a few instructions between two methods */
} PmHotspotSiteKind;

/* A site's `detail`. */
typedef union {
    guint64 detail;
    struct {
        guint32 first; /* in the reader's scopes */
        guint32 count : 24;
        guint32 kind : 8;
    };
} PmHotspotSite;

/* As the hook `step`. */
PmStep pm_hotspot_step(PmHotspotReader *reader, const PmWalkedFrame *frame, PmRegisters *caller);
