#include "runtime/dotnet/sandbox/target.h"

#include "arch/arch.h"
#include "runtime/dotnet/sandbox/com.h"
#include "runtime/dotnet/sandbox/connection.h"

#include <string.h>

#define NOT_IMPLEMENTED ((PmResult)0x80004001)
#define NO_INTERFACE ((PmResult)0x80004002)
#define FAILED ((PmResult)0x80004005)

static guint64 runtime_base;
static const json_t *threads;

static PmResult query_interface(void *self, const PmGuid *interface, void **result)
{
    static const PmGuid unknown = {0, 0, 0, {0xc0, 0, 0, 0, 0, 0, 0, 0x46}};
    static const PmGuid data_target = {
        0x3e11ccee, 0xd08b, 0x43e5, {0xaf, 0x01, 0x32, 0x71, 0x7a, 0x64, 0xda, 0x03}};
    gboolean is_known = memcmp(interface, &unknown, sizeof unknown) == 0 ||
                        memcmp(interface, &data_target, sizeof data_target) == 0;
    *result = is_known ? self : NULL;
    return is_known ? 0 : NO_INTERFACE;
}

static guint32 count_references(void)
{
    return 1;
}

static PmResult decline(void)
{
    return NOT_IMPLEMENTED;
}

static PmResult get_machine_type(void *self G_GNUC_UNUSED, guint32 *type)
{
    *type = pm_arch.windows.machine;
    return 0;
}

static PmResult get_pointer_size(void *self G_GNUC_UNUSED, guint32 *size)
{
    *size = sizeof(void *);
    return 0;
}

/* It asks for the runtime only. */
static PmResult get_image_base(void *self G_GNUC_UNUSED, const gunichar2 *name G_GNUC_UNUSED,
                               guint64 *base)
{
    *base = runtime_base;
    return 0;
}

static PmResult read_virtual(void *self G_GNUC_UNUSED, guint64 address, void *buffer, guint32 size,
                             guint32 *done)
{
    *done = (guint32)pm_dotnet_connection_memory.read(&pm_dotnet_connection_memory, address, buffer,
                                                      size);
    return *done > 0 || size == 0 ? 0 : FAILED;
}

static PmResult get_thread_context(void *self G_GNUC_UNUSED, guint32 tid,
                                   guint32 wanted G_GNUC_UNUSED, guint32 size, guint8 *context)
{
    char key[16];
    g_snprintf(key, sizeof key, "%u", tid);
    const json_t *registers = json_object_get(threads, key);
    const PmWindowsContext *layout = &pm_arch.windows;
    if (json_array_size(registers) != layout->registers ||
        size < layout->register_at(layout->registers))
        return FAILED;
    memset(context, 0, size);
    memcpy(context + layout->flags_at, &layout->flags, sizeof layout->flags);
    for (gsize i = 0; i < layout->registers; i++) {
        json_int_t value = json_integer_value(json_array_get(registers, i));
        memcpy(context + layout->register_at(i), &value, sizeof value);
    }
    return 0;
}

void *pm_dotnet_target_get(guint64 base)
{
    static void *const methods[] = {
        query_interface,
        count_references, /* AddRef */
        count_references, /* Release */
        get_machine_type,
        get_pointer_size,
        get_image_base,
        read_virtual,
        decline, /* WriteVirtual */
        decline, /* GetTLSValue */
        decline, /* SetTLSValue */
        decline, /* GetCurrentThreadID */
        get_thread_context,
        decline, /* SetThreadContext */
        decline, /* Request */
    };
    static void *const *target = methods;
    runtime_base = base;
    return (void *)&target;
}

void pm_dotnet_target_set_threads(const json_t *new_threads)
{
    threads = new_threads;
}
