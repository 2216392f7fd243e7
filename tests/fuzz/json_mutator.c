#include "fuzz.h"

#include "base/json.h"

#include <string.h>

/* Where a value is: under a key of an object, or else at an index of an array. */
typedef struct {
    json_t *parent, *value;
    const char *key;
    size_t index;
} Place;

static void list_places(json_t *parent, GArray *places)
{
    const char *key;
    json_t *value;
    json_object_foreach (parent, key, value) {
        g_array_append_val(places, ((Place){parent, value, key}));
        list_places(value, places);
    }
    for (size_t i = 0; (value = json_array_get(parent, i)); i++) {
        g_array_append_val(places, ((Place){parent, value, NULL, i}));
        list_places(value, places);
    }
}

static guint below(unsigned *seed, gsize limit)
{
    return (guint)((gsize)rand_r(seed) % limit);
}

static json_t *edge_number(unsigned *seed)
{
    static const double reals[] = {0,    -0.5, 5e-324, 1e-300, 1e-30, 1e-9,  1e-6,   0.5,
                                   1e10, 1e18, 1e30,   1e60,   1e155, 1e308, -1e308, 1e9};
    if (below(seed, 3) == 0)
        return json_real(reals[below(seed, G_N_ELEMENTS(reals))]);
    guint64 near_power = ((guint64)1 << below(seed, below(seed, 2) ? 9 : 64)) - below(seed, 2);
    return json_integer((json_int_t)(below(seed, 8) == 0 ? -near_power : near_power));
}

static json_t *changed_text(const json_t *value)
{
    uint8_t text[256];
    size_t size = MIN(json_string_length(value), sizeof text);
    memcpy(text, json_string_value(value), size);
    return json_stringn((char *)text, LLVMFuzzerMutate(text, size, sizeof text));
}

static json_t *replacement(const json_t *value, const json_t *other, unsigned *seed)
{
    if (below(seed, 8) == 0)
        return below(seed, 2) ? json_deep_copy(other) : json_null();
    if (json_is_string(value))
        return changed_text(value);
    return json_is_boolean(value) ? json_boolean(json_is_false(value)) : edge_number(seed);
}

static void change(json_t *document, unsigned *seed)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));
    list_places(document, places);
    if (places->len == 0)
        return;
    Place at = g_array_index(places, Place, below(seed, places->len));
    const json_t *other = g_array_index(places, Place, below(seed, places->len)).value;
    guint way = below(seed, json_is_object(at.value) || json_is_array(at.value) ? 4 : 12);
    if (at.key && way == 0)
        json_object_del(at.parent, at.key);
    else if (at.key)
        json_object_set_new(at.parent, at.key, replacement(at.value, other, seed));
    else if (way == 0)
        json_array_remove(at.parent, at.index);
    else if (way < 3)
        json_array_append_new(at.parent, json_deep_copy(at.value));
    else
        json_array_set_new(at.parent, at.index, replacement(at.value, other, seed));
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(json_t) document = below(&seed, 8) ? json_loadb((char *)data, size, 0, NULL) : NULL;
    if (!document)
        return LLVMFuzzerMutate(data, size, max_size);
    change(document, &seed);
    g_autoptr(GString) text = g_string_new(NULL);
    pm_json_append_line(text, document);
    if (text->len > max_size)
        return size;
    memcpy(data, text->str, text->len);
    return text->len;
}
