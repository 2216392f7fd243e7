#include "diff/modules.h"

#include "base/text.h"
#include "profile/names.h"

#include <math.h>
#include <string.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

#define PROGRAM "program"

/* A module as one side has it in one build; or in all that have no ID. */
typedef struct {
    const char *id;
    int side;
    double frames, unnamed_frames; /* each weighted by its stack's value */
    gboolean has_lines, has_inlined;
    gboolean is_better_named; /* than another build of the module */
} Build;

typedef struct {
    const char *name;
    const char *prefix;                        /* of the first function without a symbol */
    GPtrArray *builds;                         /* Build */
    double share[PM_SIDES], unnamed[PM_SIDES]; /* of the stacks with any frame, or a nameless one */
    const PmEntry *counted, *counted_unnamed;
    gboolean is_mixed; /* one place in it has a name, and also none */
    gboolean hides_offsets, hides_names, hides_inlined;
} Module;

/* What is known of one frame of one side. */
typedef struct {
    Module *module;
    Build *build;
    gboolean is_unnamed;
} Member;

struct PmModules {
    PmPool *texts;
    GHashTable *by_name;           /* Module */
    GPtrArray *list;               /* the same, as they were met */
    GHashTable *members[PM_SIDES]; /* Member, by frame; not for a frame of no module */
    GHashTable *common_names;      /* those that builds without symbols show too */
};

/* The file's name; NULL if it has none, or is no binary. */
static const char *file_of(const PmFrame *frame, PmPool *texts)
{
    gsize length = pm_name_unnamed_module(frame->function);
    if (length == 0 && (!frame->module || frame->runtime))
        return NULL;
    g_autofree char *file =
        length > 0 ? g_strndup(frame->function, length) : g_path_get_basename(frame->module);
    return pm_pool_text(texts, file);
}

static gboolean is_program(const char *file)
{
    return *file != '[' && !strstr(file, ".so");
}

/* "libc-2.17.so" and "libc.so.6" are both "libc.so". */
static const char *without_version(const char *file, PmPool *texts)
{
    const char *suffix = strstr(file, ".so");
    if (!suffix || (suffix[3] && suffix[3] != '.'))
        return file;
    const char *end = suffix;
    while (end > file && (g_ascii_isdigit(end[-1]) || end[-1] == '.'))
        end--;
    end = end > file + 1 && end < suffix && end[-1] == '-' ? end - 1 : suffix;
    g_autofree char *name = g_strdup_printf("%.*s.so", (int)(end - file), file);
    return pm_pool_text(texts, name);
}

static void module_destroy(void *data)
{
    g_autofree Module *module = data;
    g_ptr_array_unref(module->builds);
}

static Module *add_module(PmModules *modules, const char *name)
{
    Module *module = g_new(Module, 1);
    *module = (Module){name, .builds = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(modules->list, module);
    return module;
}

static Module *module_named(PmModules *modules, const char *name)
{
    Module *module = g_hash_table_lookup(modules->by_name, name);
    if (!module)
        g_hash_table_insert(modules->by_name, (void *)name, module = add_module(modules, name));
    return module;
}

static Build *build_of(Module *module, int side, const char *id)
{
    for (guint i = module->builds->len; i-- > 0;) {
        Build *build = module->builds->pdata[i];
        if (build->side == side && build->id == id)
            return build;
    }
    Build *build = g_memdup2(&(Build){id, side}, sizeof *build);
    g_ptr_array_add(module->builds, build);
    return build;
}

static void add_member(PmModules *modules, int side, const PmFrame *frame, Module *module)
{
    Member member = {module, build_of(module, side, frame->build_id),
                     pm_name_unnamed_module(frame->function) > 0};
    member.build->has_lines |= frame->file != NULL;
    member.build->has_inlined |= (frame->flags & PM_FRAME_INLINED) != 0;
    if (member.is_unnamed && !module->prefix)
        module->prefix = file_of(frame, modules->texts);
    g_hash_table_insert(modules->members[side], (void *)frame, g_memdup2(&member, sizeof member));
}

/* Flags of a file. The first two are 1 << side. */
enum { ON_A = 1 << A, ON_B = 1 << B, ON_BOTH = ON_A | ON_B, LACKS_NAMES = 1 << PM_SIDES };

static GHashTable *list_files(PmModules *modules, GPtrArray *const frames[PM_SIDES])
{
    GHashTable *files = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < frames[side]->len; i++) {
            const PmFrame *frame = frames[side]->pdata[i];
            void *file = (void *)file_of(frame, modules->texts);
            guint flags = GPOINTER_TO_UINT(g_hash_table_lookup(files, file)) | 1U << side |
                          (pm_name_unnamed_module(frame->function) > 0 ? LACKS_NAMES : 0);
            if (file)
                g_hash_table_insert(files, file, GUINT_TO_POINTER(flags));
        }
    }
    return files;
}

/*
 * Two builds of a program often have two file names. If both sides have programs that the other
 * lacks, those become one module. Files with any flag of `except` stay out of it.
 */
static void pair_programs(PmModules *modules, GHashTable *files, guint except)
{
    g_autoptr(GList) all = g_hash_table_get_keys(files);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    guint sides = 0;
    for (const GList *at = all; at; at = at->next) {
        guint flags = GPOINTER_TO_UINT(g_hash_table_lookup(files, at->data));
        if (!is_program(at->data) || (flags & ON_BOTH) == ON_BOTH || flags & except ||
            g_hash_table_contains(modules->by_name, at->data))
            continue;
        sides |= flags & ON_BOTH;
        g_ptr_array_add(own, at->data);
    }
    Module *module = sides == ON_BOTH ? add_module(modules, PROGRAM) : NULL;
    for (guint i = 0; module && i < own->len; i++)
        g_hash_table_insert(modules->by_name, own->pdata[i], module);
}

static void add_members(PmModules *modules, GPtrArray *const frames[PM_SIDES])
{
    g_autoptr(GHashTable) files = list_files(modules, frames);
    /* Those with names first, so that a stripped helper does not cost them theirs. */
    pair_programs(modules, files, LACKS_NAMES);
    pair_programs(modules, files, 0);
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < frames[side]->len; i++) {
            const char *file = file_of(frames[side]->pdata[i], modules->texts);
            if (file)
                add_member(modules, side, frames[side]->pdata[i],
                           module_named(modules, without_version(file, modules->texts)));
        }
    }
}

static void weigh(PmModules *modules, int side, const PmProfile *profile)
{
    for (guint i = 0; i < modules->list->len; i++) {
        Module *module = modules->list->pdata[i];
        module->counted = module->counted_unnamed = NULL;
    }
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        double share = entry->value / profile->value;
        for (guint depth = 0; depth < entry->stack->depth; depth++) {
            Member *member =
                g_hash_table_lookup(modules->members[side], entry->stack->frames[depth]);
            if (!member)
                continue;
            Module *module = member->module;
            member->build->frames += share;
            module->share[side] += module->counted != entry ? share : 0;
            module->counted = entry;
            if (!member->is_unnamed)
                continue;
            member->build->unnamed_frames += share;
            module->unnamed[side] += module->counted_unnamed != entry ? share : 0;
            module->counted_unnamed = entry;
        }
    }
}

/*
 * Folded text does not say which module a named function is in. If it shows nothing of a program
 * that is most of the other side, and has no names there, its functions are taken to be in that.
 */
static void adopt_frames_of_no_module(PmModules *modules, int side, const GPtrArray *frames)
{
    const double most = 0.5;
    Module *found = NULL;
    for (guint i = 0; i < modules->list->len; i++) {
        Module *module = modules->list->pdata[i];
        if (is_program(module->name) && module->share[side] == 0 && module->unnamed[!side] > most)
            found = module;
    }
    for (guint i = 0; found && i < frames->len; i++) {
        const PmFrame *frame = frames->pdata[i];
        if (frame->module || *frame->function == '[' || frame->flags & PM_FRAME_KERNEL ||
            g_hash_table_contains(modules->members[side], frame))
            continue;
        add_member(modules, side, frame, found);
        found->share[side] = 1;
    }
}

static guint place_hash(const void *frame)
{
    return (guint)((const PmFrame *)frame)->address;
}

static gboolean place_equal(const void *left, const void *right)
{
    const PmFrame *a = left, *b = right;
    return a->address == b->address && a->build_id == b->build_id;
}

/* Hosts with and without its debug file ran one build. Gives the names that only the first know. */
static GHashTable *find_mixed(PmModules *modules, GPtrArray *const frames[PM_SIDES])
{
    g_autoptr(GHashTable) unnamed = g_hash_table_new(place_hash, place_equal);
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2 * PM_SIDES; pass++) {
        int side = pass % PM_SIDES;
        for (guint i = 0; i < frames[side]->len; i++) {
            const PmFrame *frame = frames[side]->pdata[i];
            Member *member = g_hash_table_lookup(modules->members[side], frame);
            if (!member || !frame->build_id || frame->flags & PM_FRAME_INLINED)
                continue;
            if (member->is_unnamed) {
                g_hash_table_add(unnamed, (void *)frame);
            } else if (pass >= PM_SIDES && g_hash_table_contains(unnamed, frame)) {
                member->module->is_mixed = TRUE;
                g_hash_table_add(names, (void *)frame->function);
            }
        }
    }
    return names;
}

static double unnamed_part(const Build *build)
{
    return build->unnamed_frames > 0 ? build->unnamed_frames / build->frames : 0;
}

static gboolean is_one_build(const Module *module)
{
    const Build *first = module->builds->pdata[0];
    for (guint i = 1; i < module->builds->len; i++)
        if (!first->id || ((const Build *)module->builds->pdata[i])->id != first->id)
            return FALSE;
    return TRUE;
}

/* A few stubs without symbols must not cost a module all its names. */
static gboolean lacks_many_names(const Module *module)
{
    const double many = 0.01;
    return module->unnamed[A] > many * module->share[A] ||
           module->unnamed[B] > many * module->share[B];
}

static void decide(Module *module)
{
    const double much_less = 0.25;
    double worst = 0;
    gboolean lacks_lines = FALSE, has_inlined = FALSE;
    for (guint i = 0; i < module->builds->len; i++) {
        const Build *build = module->builds->pdata[i];
        worst = fmax(worst, unnamed_part(build));
        lacks_lines |= !build->has_lines;
        has_inlined |= build->has_inlined;
    }
    gboolean has_one_build = is_one_build(module);
    module->hides_offsets = module->prefix && (module->is_mixed || !has_one_build);
    gboolean may_hide = module->hides_offsets && lacks_many_names(module);
    module->hides_names = may_hide && module->is_mixed;
    for (guint i = 0; may_hide && i < module->builds->len; i++) {
        Build *build = module->builds->pdata[i];
        build->is_better_named = unnamed_part(build) < much_less * worst;
        module->hides_names |= build->is_better_named;
    }
    gboolean is_on_both = module->share[A] > 0 && module->share[B] > 0;
    module->hides_inlined = has_inlined && (module->hides_names || (lacks_lines && is_on_both));
}

static void find_common_names(PmModules *modules, int side, const GPtrArray *frames,
                              GHashTable *mixed_names)
{
    for (guint i = 0; i < frames->len; i++) {
        const PmFrame *frame = frames->pdata[i];
        const Member *member = g_hash_table_lookup(modules->members[side], frame);
        gboolean is_common = !member || (!member->build->is_better_named &&
                                         !(member->module->is_mixed && frame->file));
        if (is_common && !g_hash_table_contains(mixed_names, frame->function))
            g_hash_table_add(modules->common_names, (void *)frame->function);
    }
}

PmModules *pm_modules_survey(const PmProfile *const profile[PM_SIDES],
                             GPtrArray *const frames[PM_SIDES])
{
    PmModules *modules = g_new(PmModules, 1);
    *modules = (PmModules){pm_pool_create(),
                           g_hash_table_new(NULL, NULL),
                           g_ptr_array_new_with_free_func(module_destroy),
                           {g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free)},
                           g_hash_table_new(NULL, NULL)};
    add_members(modules, frames);
    for (int side = 0; side < PM_SIDES && modules->list->len > 0; side++)
        weigh(modules, side, profile[side]);
    for (int side = 0; side < PM_SIDES; side++)
        adopt_frames_of_no_module(modules, side, frames[side]);
    g_autoptr(GHashTable) mixed_names = find_mixed(modules, frames);
    for (guint i = 0; i < modules->list->len; i++)
        decide(modules->list->pdata[i]);
    for (int side = 0; side < PM_SIDES; side++)
        find_common_names(modules, side, frames[side], mixed_names);
    return modules;
}

void pm_modules_destroy(PmModules *modules)
{
    for (int side = 0; side < PM_SIDES; side++)
        g_hash_table_unref(modules->members[side]);
    g_hash_table_unref(modules->common_names);
    g_hash_table_unref(modules->by_name);
    g_ptr_array_unref(modules->list);
    pm_pool_destroy(modules->texts);
    g_free(modules);
}

gboolean pm_modules_differ(const PmModules *modules)
{
    for (guint i = 0; i < modules->list->len; i++) {
        const Module *module = modules->list->pdata[i];
        if (module->prefix || module->hides_inlined)
            return TRUE;
    }
    return FALSE;
}

static char *label_of(const Module *module)
{
    return g_strdup_printf(*module->name == '[' ? "%s" : "[%s]", module->name);
}

const PmFrame *pm_modules_common_frame(const PmModules *modules, int side, const PmFrame *frame,
                                       PmPool *pool)
{
    const Member *member = g_hash_table_lookup(modules->members[side], frame);
    if (!member)
        return pm_pool_frame(pool, frame);
    const Module *module = member->module;
    if (module->hides_inlined && frame->flags & PM_FRAME_INLINED)
        return NULL;
    if (member->is_unnamed ? module->hides_offsets
                           : module->hides_names &&
                                 !g_hash_table_contains(modules->common_names, frame->function)) {
        g_autofree char *label = label_of(module);
        return pm_pool_frame(pool, &(PmFrame){label, .module = label});
    }
    /* One build may have run under two file names. */
    g_autofree char *name =
        member->is_unnamed
            ? g_strconcat(module->prefix, pm_name_unnamed_offset(frame->function), NULL)
            : NULL;
    PmFrame common = *frame;
    common.function = name ?: frame->function;
    common.build_id = NULL;
    return pm_pool_frame(pool, &common);
}

static gboolean needs_debug_file(const Module *module, const Build *build)
{
    return module->hides_offsets ? build->unnamed_frames > 0 && !build->is_better_named
                                 : !build->has_lines;
}

static void append_remedy(GString *text, const Module *module)
{
    enum { MAX_LISTED = 20 };
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    gboolean lacks_id = FALSE;
    for (guint i = 0; i < module->builds->len; i++) {
        const Build *build = module->builds->pdata[i];
        if (!needs_debug_file(module, build))
            continue;
        lacks_id |= !build->id;
        if (build->id && g_hash_table_add(ids, (void *)build->id) &&
            g_hash_table_size(ids) <= MAX_LISTED)
            g_string_append_printf(text, "%s%s",
                                   g_hash_table_size(ids) == 1
                                       ? " These build IDs need debug files (--debug-dir): "
                                       : ", ",
                                   build->id);
    }
    if (g_hash_table_size(ids) > MAX_LISTED)
        g_string_append_printf(text, " and %u more", g_hash_table_size(ids) - MAX_LISTED);
    g_string_append(text, g_hash_table_size(ids) > 0 ? "." : "");
    if (lacks_id)
        g_string_append(text, " Frames with no build ID cannot be named afterwards.");
}

void pm_modules_explain(const PmModules *modules, GPtrArray *sentences)
{
    for (guint i = 0; i < modules->list->len; i++) {
        const Module *module = modules->list->pdata[i];
        if (!module->hides_offsets && !module->hides_inlined)
            continue;
        g_autofree char *label = label_of(module), *inert = pm_text_inert(label);
        GString *text = g_string_new(NULL);
        if (module->hides_names)
            g_string_printf(
                text, "Only some samples have names for %s, so it is compared as a whole.", inert);
        else if (module->hides_offsets)
            g_string_printf(
                text,
                "Code without symbols in %s is compared as a whole, since its builds may differ.",
                inert);
        else
            g_string_printf(text,
                            "Only some samples have debug information for %s, so its inlined calls "
                            "count as their callers.",
                            inert);
        append_remedy(text, module);
        g_ptr_array_add(sentences, g_string_free(text, FALSE));
    }
}
