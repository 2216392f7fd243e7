/*
 * HotSpot describes a frame only at calls and safepoints. Anywhere else, the instructions ahead
 * tell how far the stack pointer is from its place, and which safepoint the code leads to.
 */
#pragma once

#include "runtime/hotspot/scopes.h"

typedef enum {
    PM_FLOW_UNKNOWN,
    PM_FLOW_SAFEPOINT,     /* the frame has its fixed size there */
    PM_FLOW_RETURN,        /* or a jump to another blob: the return address is on top */
    PM_FLOW_COMPUTED_JUMP, /* a switch, or a tail call */
    PM_FLOW_SETS_FP,       /* the caller's frame pointer is on top, under the return address */
    PM_FLOW_SETS_SP,       /* as from the frame pointer */
} PmFlowEnd;

typedef struct {
    PmFlowEnd end;
    gint64 released;      /* what is added to the stack pointer on the way there */
    gboolean restores_fp; /* from the stack pointer plus `fp_offset` */
    gint64 fp_offset;
    /* Where calls leave the return address in a register: whether it still is there, or where it
     * is loaded from. */
    enum { PM_LINK_UNTOUCHED, PM_LINK_UNSAVED, PM_LINK_RESTORED } link;
    gint64 link_offset;
    guint32 scope;      /* at a safepoint */
    gboolean left_loop; /* it is a call that follows a loop, and says little of that */
} PmHotspotFlow;

/* The blob need not be an nmethod if its `pc_descs` are empty. */
PmHotspotFlow pm_hotspot_flow_follow(const PmHotspotScopeReader *reader, guint64 pc);
