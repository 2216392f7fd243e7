/* A Node.js addon that computes, and calls back. It declares the little of Node-API that it uses.
 */
#include <stddef.h>

typedef void *(*Callback)(void *env, void *info);

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
                     void **data);
int napi_call_function(void *env, void *self, void *function, size_t count, void *const *arguments,
                       void **result);
int napi_create_function(void *env, const char *name, size_t length, Callback callback, void *data,
                         void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

__attribute__((noinline)) static void addon_compute(void)
{
    for (volatile int i = 0; i < 2000000; i++)
        continue;
}

static void *addon_spin(void *env, void *info)
{
    size_t count = 1;
    void *callback, *self, *result = NULL;
    napi_get_cb_info(env, info, &count, &callback, &self, NULL);
    addon_compute();
    napi_call_function(env, self, callback, 0, NULL, &result);
    return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
    void *spin;
    napi_create_function(env, "spin", sizeof "spin" - 1, addon_spin, NULL, &spin);
    napi_set_named_property(env, exports, "spin", spin);
    return exports;
}
