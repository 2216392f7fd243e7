/* Calling the library's COM interfaces. IUnknown has slots 0 to 2, so an interface's own begin
 * at 3. */
#pragma once

#include <glib.h>

typedef gint32 PmResult; /* an HRESULT: negative for a failure */

typedef struct {
    guint32 a;
    guint16 b, c;
    guint8 d[8];
} PmGuid;

enum { PM_COM_QUERY_INTERFACE, PM_COM_ADD_REF, PM_COM_RELEASE };

/* Takes up to seven integers or pointers: PM_COM_CALL(sos, SLOT, address, &data). */
#define PM_COM_CALL(object, ...) PM_COM_PADDED(object, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)
#define PM_COM_PADDED(object, slot, a, b, c, d, e, f, g, ...)                                      \
    pm_dotnet_com_call(object, slot,                                                               \
                       (const guint64[]){(guint64)(a), (guint64)(b), (guint64)(c), (guint64)(d),   \
                                         (guint64)(e), (guint64)(f), (guint64)(g)})

PmResult pm_dotnet_com_call(void *object, guint slot, const guint64 arguments[7]);

/* Another interface of `object`, or NULL. */
void *pm_dotnet_com_query(void *object, const PmGuid *interface);

/* Calls a method shaped as (address, count, WCHAR *name, unsigned *needed). UTF-8, or NULL. */
char *pm_dotnet_com_name(void *object, guint slot, guint64 address);
