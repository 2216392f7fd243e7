/*
 * The search goes from a module's globals through its classes, and through the objects in which
 * decorators wrap a function. Nested code is among the constants of the function around it.
 *
 * functools.wraps gives a function another's `__qualname__`, so that counts only if it agrees with
 * the code's own name and with the place where the function was found.
 */
#include "runtime/python/qualname.h"

enum { MAX_READS = 20000, MAX_ITEMS = 4096, MAX_DEPTH = 12, MAX_WRAPPERS = 6, WRAPPER_FIELDS = 4 };
enum { CO_OPTIMIZED = 1, CO_NESTED = 16 };
#define TPFLAGS_HEAPTYPE (G_GUINT64_CONSTANT(1) << 9)
#define TPFLAGS_HAVE_GC (G_GUINT64_CONSTANT(1) << 14)
#define TPFLAGS_TYPE_SUBCLASS (G_GUINT64_CONSTANT(1) << 31)

typedef struct {
    guint64 flags, size, dict_offset;
    gboolean may_wrap; /* its objects can be called, or are descriptors */
} Type;

typedef struct {
    const PmPython *python;
    const PmPythonObject *code;
    guint64 globals;
    guint64 only_key; /* unless it is 0, functions under other keys are passed over */
    GHashTable *types, *seen_classes;
    gint64 reads_left;
    char *found;
} Search;

typedef struct {
    const char *class_name; /* NULL in the module itself */
    guint depth, wrappers;
} Place;

static void visit(Search *search, const PmPythonObject *object, Place place);

static gboolean goes_on(const Search *search)
{
    return !search->found && search->reads_left > 0;
}

static gboolean read_object(Search *search, guint64 address, PmPythonObject *object)
{
    return address != 0 && address % sizeof(guint64) == 0 && goes_on(search) &&
           search->reads_left-- && pm_python_object_read(search->python, address, object);
}

/* NULL if they cannot be read. */
static guint64 *read_words(Search *search, guint64 address, gsize count)
{
    g_autofree guint64 *words = g_new(guint64, count + 1);
    search->reads_left -= 1 + (gint64)count / 256;
    return pm_memory_read(&search->python->process->memory, address, words, count * sizeof *words)
               ? g_steal_pointer(&words)
               : NULL;
}

static guint64 *read_tuple(Search *search, guint64 address, gsize *count)
{
    *count = address ? pm_python_word(search->python, address + PM_PY_OB_SIZE) : 0;
    *count = MIN(*count, MAX_ITEMS);
    return *count > 0 ? read_words(search, address + PM_PY_TUPLE_ITEMS, *count) : NULL;
}

static const Type *type_of(Search *search, const PmPythonObject *object)
{
    guint64 address = pm_python_field(object, PM_PY_OB_TYPE);
    Type *type = g_hash_table_lookup(search->types, GSIZE_TO_POINTER(address));
    if (type)
        return type;
    type = g_new0(Type, 1);
    g_autofree guint64 *words = read_words(search, address, PM_PY_TP_DICTOFFSET / 8 + 1);
    if (words)
        *type = (Type){words[PM_PY_TP_FLAGS / 8], words[PM_PY_TP_BASICSIZE / 8],
                       words[PM_PY_TP_DICTOFFSET / 8],
                       words[PM_PY_TP_CALL / 8] || words[PM_PY_TP_DESCR_GET / 8]};
    g_hash_table_insert(search->types, GSIZE_TO_POINTER(address), type);
    return type;
}

static void visit_address(Search *search, guint64 address, Place place)
{
    PmPythonObject object;
    if (read_object(search, address, &object))
        visit(search, &object, place);
}

/* After its header and its index, a PyDictKeysObject has entries of a hash, a key and a value. */
static void visit_dict(Search *search, guint64 address, Place place)
{
    enum { SLOTS_AT = 8, COUNT_AT = 32, INDEX_AT = 40, KEY = 1, VALUE = 2, ENTRY_WORDS = 3 };
    PmPythonObject dict, keys, value;
    if (!read_object(search, address, &dict) ||
        pm_python_field(&dict, PM_PY_OB_TYPE) != search->python->dict_type ||
        !read_object(search, pm_python_field(&dict, PM_PY_DICT_KEYS), &keys))
        return;
    guint64 slots = pm_python_field(&keys, SLOTS_AT),
            split = pm_python_field(&dict, PM_PY_DICT_VALUES);
    guint64 index_size = slots * (slots <= G_MAXUINT8 ? 1 : slots <= G_MAXUINT16 ? 2 : 4);
    gsize count = MIN(pm_python_field(&keys, COUNT_AT), MAX_ITEMS);
    g_autofree guint64 *entries =
        read_words(search, keys.address + INDEX_AT + index_size, count * ENTRY_WORDS);
    g_autofree guint64 *values = split ? read_words(search, split, count) : NULL;
    for (gsize i = 0; entries && i < count; i++) {
        const guint64 *entry = entries + i * ENTRY_WORDS;
        gboolean is_wanted =
            !search->only_key || entry[KEY] == search->only_key || place.wrappers > 0;
        if ((is_wanted || !place.class_name) &&
            read_object(search, values ? values[i] : entry[VALUE], &value) &&
            (is_wanted || type_of(search, &value)->flags & TPFLAGS_TYPE_SUBCLASS))
            visit(search, &value, place);
    }
}

static char *name_of(const Search *search, const PmPythonObject *code)
{
    return pm_python_str_read(search->python,
                              pm_python_field(code, search->python->layout.code.name));
}

static int first_line(const Search *search, const PmPythonObject *code)
{
    return (int)pm_python_field(code, search->python->layout.code.first_line);
}

/* What a function or a lambda defines is local. That of a class or a comprehension is not. */
static const char *separator_after(const PmPythonObject *code, const char *name)
{
    return pm_python_field(code, PM_PY_CO_FLAGS) & CO_OPTIMIZED &&
                   (*name != '<' || g_str_equal(name, "<lambda>"))
               ? ".<locals>."
               : ".";
}

static void visit_code(Search *search, const PmPythonObject *code, const char *prefix, guint depth)
{
    if (code->address == search->code->address)
        search->found = g_strdup(prefix);
    g_autofree char *name = search->found ? NULL : name_of(search, code);
    if (!name || depth > MAX_DEPTH)
        return;
    g_autofree char *inner = g_strconcat(prefix, name, separator_after(code, name), NULL);
    gsize count;
    g_autofree guint64 *constants =
        read_tuple(search, pm_python_field(code, PM_PY_CO_CONSTS), &count);
    PmPythonObject nested;
    for (gsize i = 0; constants && i < count; i++)
        if (read_object(search, constants[i], &nested) &&
            pm_python_field(&nested, PM_PY_OB_TYPE) == search->python->code_type &&
            first_line(search, &nested) <= first_line(search, search->code))
            visit_code(search, &nested, inner, depth + 1);
}

static void try_function(Search *search, const PmPythonObject *function, Place place)
{
    const PmPythonLayout *layout = &search->python->layout;
    PmPythonObject code;
    guint64 address = pm_python_field(function, layout->function.code);
    gboolean is_nested = (pm_python_field(search->code, PM_PY_CO_FLAGS) & CO_NESTED) != 0;
    if (pm_python_field(function, layout->function.globals) != search->globals ||
        (!is_nested && address != search->code->address) || !read_object(search, address, &code) ||
        pm_python_field(&code, PM_PY_CO_FLAGS) & CO_NESTED ||
        first_line(search, &code) > first_line(search, search->code))
        return;
    g_autofree char *prefix =
        place.class_name ? g_strconcat(place.class_name, ".", NULL) : g_strdup("");
    g_autofree char *name = name_of(search, &code);
    g_autofree char *own =
        pm_python_str_read(search->python, pm_python_field(function, layout->function.qualname));
    if (name && own && g_str_has_prefix(own, prefix) && g_str_equal(own + strlen(prefix), name))
        visit_code(search, &code, prefix, 0);
}

static void visit_function(Search *search, const PmPythonObject *function, Place place)
{
    const PmPythonLayout *layout = &search->python->layout;
    try_function(search, function, place);
    PmPythonObject cell;
    gsize count;
    g_autofree guint64 *cells =
        read_tuple(search, pm_python_field(function, layout->function.closure), &count);
    for (gsize i = 0; cells && i < count; i++)
        if (read_object(search, cells[i], &cell))
            visit_address(search, pm_python_field(&cell, PM_PY_CELL_CONTENT), place);
    visit_dict(search, pm_python_field(function, layout->function.dict), place);
}

static void visit_class(Search *search, const PmPythonObject *class, Place place)
{
    const PmPython *python = search->python;
    if (place.wrappers > 0 || !(pm_python_field(class, PM_PY_TP_FLAGS) & TPFLAGS_HEAPTYPE) ||
        !g_hash_table_add(search->seen_classes, GSIZE_TO_POINTER(class->address)))
        return;
    g_autofree char *name = pm_python_str_read(
        python, pm_python_word(python, class->address + python->layout.class_qualname));
    place.class_name = name;
    if (name)
        visit_dict(search, pm_python_word(python, class->address + PM_PY_TP_DICT), place);
}

/* A staticmethod, property, lru_cache or the like has its function in a first field. */
static void visit_wrapper(Search *search, const PmPythonObject *wrapper, Place place)
{
    const Type *type = type_of(search, wrapper);
    if (!(type->flags & TPFLAGS_HAVE_GC) || !type->may_wrap)
        return;
    for (gsize i = 0, at = PM_PY_OB_SIZE; i < WRAPPER_FIELDS && at < type->size; i++, at += 8)
        visit_address(search, pm_python_field(wrapper, at), place);
    if (type->dict_offset != 0)
        visit_dict(search, pm_python_field(wrapper, type->dict_offset), place);
}

static void visit(Search *search, const PmPythonObject *object, Place place)
{
    guint64 type = pm_python_field(object, PM_PY_OB_TYPE);
    Place within = {place.class_name, place.depth + 1, place.wrappers + 1};
    if (place.depth > MAX_DEPTH || place.wrappers > MAX_WRAPPERS)
        return;
    if (type == search->python->function_type) {
        visit_function(search, object, within);
    } else if (type_of(search, object)->flags & TPFLAGS_TYPE_SUBCLASS) {
        visit_class(search, object, (Place){NULL, within.depth, place.wrappers});
    } else {

        visit_wrapper(search, object, within);
    }
}

char *pm_python_qualname_prefix(const PmPython *python, const PmPythonObject *code, guint64 globals)
{
    guint64 flags = pm_python_field(code, PM_PY_CO_FLAGS);
    if (!(flags & (CO_OPTIMIZED | CO_NESTED))) /* the body of a module or a class */
        return NULL;
    g_autoptr(GHashTable) types = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) seen_classes = g_hash_table_new(NULL, NULL);
    Search search = {python, code, globals, 0, types, seen_classes, MAX_READS};
    /* Most functions are bound to their own name, and names are interned. */
    if (!(flags & CO_NESTED)) {
        search.only_key = pm_python_field(code, python->layout.code.name);
        visit_dict(&search, globals, (Place){0});
        g_hash_table_remove_all(seen_classes);
        search.only_key = 0;
    }
    visit_dict(&search, globals, (Place){0});
    return search.found;
}
