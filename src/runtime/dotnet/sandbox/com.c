#include "runtime/dotnet/sandbox/com.h"

enum { MAX_NAME = 4096 };

/* On both processors, a function may be passed more integers than it takes. */
typedef PmResult (*Method)(void *, guint64, guint64, guint64, guint64, guint64, guint64, guint64);

PmResult pm_dotnet_com_call(void *object, guint slot, const guint64 arguments[7])
{
    const Method *methods = *(const Method **)object;
    return methods[slot](object, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5], arguments[6]);
}

void *pm_dotnet_com_query(void *object, const PmGuid *interface)
{
    void *result = NULL;
    return PM_COM_CALL(object, PM_COM_QUERY_INTERFACE, interface, &result) < 0 ? NULL : result;
}

char *pm_dotnet_com_name(void *object, guint slot, guint64 address)
{
    gunichar2 name[MAX_NAME + 1] = {0};
    guint32 needed = 0;
    if (PM_COM_CALL(object, slot, address, MAX_NAME, name, &needed) < 0 || !name[0])
        return NULL;
    return g_utf16_to_utf8(name, -1, NULL, NULL, NULL);
}
