/*
 * What pmprof and pmprof-dac say to each other, over a socket that is the helper's standard input.
 *
 * pmprof sends a QUESTION. The helper sends any number of READs, each of which gets a MEMORY, and
 * then an ANSWER or a FAILURE.
 */
#pragma once

#include "base/child.h"

typedef enum {
    PM_WIRE_QUESTION = 1, /* JSON follows. `number` changes whenever the memory may have */
    PM_WIRE_READ,         /* nothing follows: `size` bytes are wanted from the address `number` */
    PM_WIRE_MEMORY,       /* as many of them follow as could be read */
    PM_WIRE_ANSWER,       /* JSON follows */
    PM_WIRE_FAILURE,      /* a message follows, and `number` is a PmErrorCode */
} PmWireKind;

typedef struct {
    guint32 kind, size;
    guint64 number;
} PmWireHeader;

enum {
    PM_WIRE_SOCKET_FD = 0,
    PM_WIRE_LIBRARY_FD = 3,
    PM_WIRE_MAX_READ = 1 << 20,
    PM_WIRE_MAX_ANSWER = 64 << 20,
    PM_WIRE_MAX_FAILURE = 512,
    PM_WIRE_MAX_FIELDS = 4096, /* of a type */
};
