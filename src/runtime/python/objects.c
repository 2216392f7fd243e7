#include "runtime/python/objects.h"

#include <sys/uio.h>

enum { READS_PER_CALL = 64, NON_ASCII_HEADER = 16 };

/* In a str's `state`. */
enum { KIND_SHIFT = 2, KIND_MASK = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };

gboolean pm_python_object_read(const PmPython *python, guint64 address, PmPythonObject *object)
{
    const PmMemory *memory = &python->process->memory;
    object->address = address;
    object->size = address ? memory->read(memory, address, object->bytes, sizeof object->bytes) : 0;
    return object->size >= PM_PY_OB_SIZE;
}

/* The kernel stops at the first fault. Returns how many objects are done with. */
static guint read_some(const PmProcess *process, PmPythonObject *objects, guint count)
{
    struct iovec local[READS_PER_CALL] = {0}, remote[READS_PER_CALL] = {0};
    count = MIN(count, READS_PER_CALL);
    for (guint i = 0; i < count; i++) {
        local[i] = (struct iovec){objects[i].bytes, PM_PY_STRUCT_BYTES};
        remote[i] = (struct iovec){GSIZE_TO_POINTER(objects[i].address), PM_PY_STRUCT_BYTES};
    }
    ssize_t got = process_vm_readv(process->reader, local, count, remote, count, 0);
    gsize left = got < 0 ? 0 : (gsize)got;
    for (guint i = 0; i < count; i++, left -= PM_PY_STRUCT_BYTES) {
        objects[i].size = MIN(left, PM_PY_STRUCT_BYTES);
        if (left < PM_PY_STRUCT_BYTES)
            return i + 1;
    }
    return count;
}

void pm_python_objects_read(const PmPython *python, PmPythonObject *objects, guint count)
{
    for (guint done = 0; done < count;) {
        if (python->process->offline) {
            pm_python_object_read(python, objects[done].address, &objects[done]);
            done++;
        } else {
            done += read_some(python->process, objects + done, count - done);
        }
    }
}

guint64 pm_python_word(const PmPython *python, guint64 address)
{
    guint64 word;
    return pm_memory_read(&python->process->memory, address, &word, sizeof word) ? word : 0;
}

/* The allocator puts a pointer where the count was. 3.14 has flags in the highest 16 bits. */
gboolean pm_python_object_is_alive(const PmPythonObject *object)
{
    guint64 count = pm_python_field(object, 0);
    return (guint32)count != 0 && (guint16)(count >> 32) == 0;
}

typedef struct {
    gsize offset, width, length;
} Characters;

static gboolean find_characters(const PmPython *python, const PmPythonObject *str,
                                Characters *found)
{
    guint64 state = pm_python_field(str, PM_PY_STR_STATE);
    *found = (Characters){python->layout.ascii_size, state >> KIND_SHIFT & KIND_MASK,
                          MIN(pm_python_field(str, PM_PY_OB_SIZE), PM_MAX_NAME)};
    if (!(state & IS_ASCII)) /* until 3.12, it also has the length of a wchar_t copy */
        found->offset += NON_ASCII_HEADER + (python->layout.minor < 12 ? sizeof(guint64) : 0);
    return state & IS_COMPACT && found->offset <= str->size &&
           (found->width == 1 || found->width == 2 || found->width == 4);
}

const guint8 *pm_python_str_head(const PmPython *python, const PmPythonObject *str, gsize *size)
{
    Characters found;
    if (!find_characters(python, str, &found))
        return NULL;
    *size = MIN(found.length * found.width, str->size - found.offset);
    return str->bytes + found.offset;
}

char *pm_python_str_text(const PmPython *python, const PmPythonObject *str)
{
    Characters found;
    if (!find_characters(python, str, &found))
        return NULL;
    gsize size = found.length * found.width, known = MIN(size, str->size - found.offset);
    g_autofree guint8 *bytes = g_malloc(size + 1);
    memcpy(bytes, str->bytes + found.offset, known);
    if (known < size &&
        !pm_memory_read(&python->process->memory, str->address + found.offset + known,
                        bytes + known, size - known))
        return NULL;
    GString *text = g_string_sized_new(found.length);
    for (gsize i = 0; i < found.length; i++) {
        gunichar character = 0;
        memcpy(&character, bytes + i * found.width, found.width);
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, FALSE);
}

char *pm_python_str_read(const PmPython *python, guint64 address)
{
    PmPythonObject str;
    return pm_python_object_read(python, address, &str) ? pm_python_str_text(python, &str) : NULL;
}

GBytes *pm_python_bytes_read(const PmPython *python, guint64 address, gsize limit)
{
    guint64 size = pm_python_word(python, address + PM_PY_OB_SIZE);
    if (size == 0 || size > limit)
        return NULL;
    g_autofree void *data = g_malloc(size);
    if (!pm_memory_read(&python->process->memory, address + PM_PY_BYTES_DATA, data, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}
