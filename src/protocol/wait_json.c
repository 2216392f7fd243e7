#include "protocol/wait_json.h"

#include "base/index.h"

static json_t *id_to_json(int id)
{
    return id > 0 ? json_integer(id) : json_null();
}

json_t *pm_wait_to_json(const PmWait *wait, GHashTable *holder_stacks)
{
    if (!wait)
        return json_null();
    g_autofree char *address = wait->address != 0 ? g_strdup_printf("0x%lx", wait->address) : NULL;
    guint stack = 0;
    if (wait->holder_stack)
        pm_index_assign(holder_stacks, wait->holder_stack, &stack);
    return json_pack("{ss ss? ss? so so sb so ss? sb}", "kind", pm_wait_kind_name(wait->kind),
                     "address", address, "name", wait->name, "holder_tid",
                     id_to_json(wait->holder_tid), "holder_pid", id_to_json(wait->holder_pid),
                     "holder_exited", wait->has_holder_exited, "holder_stack",
                     wait->holder_stack ? json_integer(stack) : json_null(), "peer", wait->peer,
                     "timed", wait->is_timed);
}

json_t *pm_deadlocks_to_json(const GArray *waits)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) deadlocks = pm_waits_deadlocks(waits);
    for (guint i = 0; i < deadlocks->len; i++) {
        const GPtrArray *cycle = deadlocks->pdata[i];
        json_t *tids = json_array();
        for (guint k = 0; k < cycle->len; k++)
            json_array_append_new(tids, json_integer(((const PmWait *)cycle->pdata[k])->tid));
        json_array_append_new(list, json_pack("{so}", "tids", tids));
    }
    return list;
}

gboolean pm_wait_from_json(const json_t *encoded, const GPtrArray *holder_stacks, PmPool *pool,
                           PmWait *wait)
{
    const json_t *stack = json_object_get(encoded, "holder_stack");
    guint64 index = json_is_integer(stack) ? (guint64)json_integer_value(stack) : G_MAXUINT64;
    *wait = (PmWait){
        .kind = pm_wait_kind_of(pm_json_text(encoded, "kind")),
        .name = pm_pool_text(pool, pm_json_text(encoded, "name")),
        .has_holder_exited = json_is_true(json_object_get(encoded, "holder_exited")),
        .holder_stack = index < holder_stacks->len ? holder_stacks->pdata[index] : NULL,
    };
    return wait->kind != PM_WAIT_NONE;
}
